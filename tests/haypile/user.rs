//! A user at a shell, in a scratch folder.

// Several test binaries include this file, and none uses all of it.
#![allow(dead_code)]

use std::fs;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Far longer than anything should take: it turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(240);

/// Runs `haypile`. The short methods work on the pile named `pile`.
pub struct User {
    scratch: TempDir,
}

/// A process that is killed when dropped.
pub struct Running {
    pub child: Child,
    stdout: fs::File,
    stderr: fs::File,
}

impl User {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        Self { scratch }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_haypile"));
        command.args(words).current_dir(self.scratch.path());
        for proxy in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
            command.env_remove(proxy).env_remove(proxy.to_uppercase());
        }
        command
    }

    pub fn start(&self, words: &[&str]) -> Running {
        Running::new(&mut self.command(words))
    }

    /// The standard output of a command that must succeed.
    pub fn run(&self, words: &[&str]) -> String {
        let output = self.start(words).finish();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{words:?}: {complaint}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The standard error of a command that must fail, and not by a panic.
    pub fn fail(&self, words: &[&str]) -> String {
        let output = self.start(words).finish();
        assert!(
            matches!(output.status.code(), Some(1 | 2)),
            "{words:?}: {output:?}"
        );
        String::from_utf8(output.stderr).unwrap()
    }

    /// The rows of a listing.
    pub fn rows(&self, words: &[&str]) -> Vec<Value> {
        let lines = self.run(&[words, &["--format", "jsonl"]].concat());
        lines
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The JSON that a Python script prints.
    pub fn python(&self, script: &str) -> Value {
        let mut python = Command::new("python3");
        python.args(["-c", script]).current_dir(self.scratch.path());
        let output = Running::new(&mut python).finish();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{complaint}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// Crawls with no delay.
    pub fn crawl(&self, options: &[&str]) -> String {
        self.run(&[&["crawl", "pile", "--delay-ms", "0"], options].concat())
    }

    /// Crawls with no delay and no topic, keeping every page.
    pub fn crawl_all(&self, seed: &str, options: &[&str]) -> String {
        self.crawl(&[&["--keep", "all", "--seed", seed], options].concat())
    }

    pub fn list(&self) -> Vec<Value> {
        self.rows(&["list", "pile"])
    }

    /// One key of every listed row, sorted.
    pub fn listed(&self, key: &str) -> Vec<String> {
        let text = |row: &Value| row[key].as_str().unwrap().to_owned();
        let mut values: Vec<_> = self.list().iter().map(text).collect();
        values.sort();
        values
    }

    pub fn status(&self) -> Value {
        self.rows(&["status", "pile"]).remove(0)
    }

    pub fn explain(&self, url: &str) -> String {
        self.run(&["explain", "pile", url])
    }

    /// The pile's archives, in order.
    pub fn segments(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("pile/archive")).unwrap();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    }

    /// All the pile's WARC records, unpacked. Fails on a torn one.
    pub fn archived(&self) -> Vec<u8> {
        let mut records = Vec::new();
        for path in self.segments() {
            let mut members = flate2::read::MultiGzDecoder::new(fs::File::open(path).unwrap());
            members.read_to_end(&mut records).unwrap();
        }
        records
    }
}

impl Running {
    pub fn new(command: &mut Command) -> Self {
        let (stdout, stderr) = (tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap());
        command.stdin(Stdio::null());
        command
            .stdout(stdout.try_clone().unwrap())
            .stderr(stderr.try_clone().unwrap());
        let child = command.spawn().unwrap();
        Self {
            child,
            stdout,
            stderr,
        }
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    /// Waits for the process to end.
    pub fn finish(mut self) -> Output {
        wait_until("the command ends", || {
            self.child.try_wait().unwrap().is_some()
        });
        let all = |file: &mut fs::File| {
            let mut bytes = Vec::new();
            std::io::Seek::rewind(file).unwrap();
            file.read_to_end(&mut bytes).unwrap();
            bytes
        };
        Output {
            status: self.child.wait().unwrap(),
            stdout: all(&mut self.stdout),
            stderr: all(&mut self.stderr),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// Returns once `is_so` is true.
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
