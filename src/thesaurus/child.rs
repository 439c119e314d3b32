//! Compiles a topic in a short-lived process, so that a crawl never holds a whole thesaurus.
//!
//! The child reads a [`Recipe`] to its end, and only then answers: a line of JSON with the outcome,
//! and after a good one the compiled topic.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};

use super::Recipe;
use crate::ontology::Compiled;

/// The hidden switch of `haypile ontology` that makes a process the child.
const SWITCH: &str = "--as-child";
/// A longer message is cut off.
const MAX_MESSAGE_BYTES: usize = 16 << 10;

/// A warning, or else the error.
type Outcome = Result<Option<String>, String>;

/// On Linux this names the running program even after an upgrade has replaced its file.
pub(crate) fn own_program() -> std::path::PathBuf {
    let path = std::env::current_exe().ok().filter(|path| path.exists());
    path.unwrap_or("/proc/self/exe".into())
}

/// Has this executable compile the topic into `out`. Gives a warning about the ontology, if any.
pub fn compile(recipe: &Recipe, out: &mut dyn Write) -> Result<Option<String>> {
    let mut child = Command::new(own_program())
        .args(["ontology", SWITCH])
        // Ctrl-C is for the parent, which must not take an interrupted ontology for a bad one.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start the process that compiles the ontology")?;
    let (input, output) = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .expect("both are piped");
    let outcome = converse(recipe, input, output, out);
    let status = child.wait()?;
    match outcome {
        Ok(outcome) if status.success() => outcome.map_err(|error| anyhow!(error)),
        Err(error) if status.code().is_some() => Err(error),
        _ => Err(anyhow!(
            "the process that compiles the ontology ended with {status}; if memory ran out, cut out a branch on a larger machine with `haypile ontology export --branch`"
        )),
    }
}

fn converse(
    recipe: &Recipe,
    mut input: impl Write,
    output: impl Read,
    out: &mut dyn Write,
) -> Result<Outcome> {
    input.write_all(&postcard::to_stdvec(recipe)?)?;
    drop(input);
    let (mut output, mut line) = (BufReader::new(output), String::new());
    output.read_line(&mut line)?;
    let outcome = serde_json::from_str(&line)
        .context("the process that compiles the ontology did not answer")?;
    io::copy(&mut output, out)?;
    Ok(outcome)
}

/// Acts as the child.
pub fn serve() -> Result<()> {
    let mut request = Vec::new();
    io::stdin().read_to_end(&mut request)?;
    let compile = || -> Result<_> {
        let (topic, warning) = postcard::from_bytes::<Recipe>(&request)?.topic()?;
        Ok((Compiled::new(topic.compile())?, warning))
    };
    let clip = |text: String| text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned();
    let (topic, outcome): (_, Outcome) = match compile() {
        Ok((topic, warning)) => (Some(topic), Ok(warning.map(clip))),
        Err(error) => (None, Err(clip(format!("{error:#}")))),
    };
    let mut out = io::stdout().lock();
    writeln!(out, "{}", serde_json::to_string(&outcome)?)?;
    out.write_all(topic.as_ref().map_or(&[], Compiled::bytes))?;
    Ok(out.flush()?)
}
