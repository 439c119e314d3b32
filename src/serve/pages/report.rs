//! The subject report, as of now.

use anyhow::Result;
use maud::PreEscaped;

use crate::report::{self, Options};
use crate::serve::site::PATIENCE;
use crate::serve::{Request, Response, Site};

pub fn page(site: &Site, _: &Request) -> Result<Response> {
    let (options, stamp) = (Options::named(&site.name), report::stamp(&site.folder())?);
    let page = site.study(
        "Writing the report",
        stamp,
        PATIENCE,
        move |disk, progress| report::write(disk, &options, progress),
    )?;
    let policy = report::policy() + "; frame-ancestors 'none'";
    Ok(Response::html(PreEscaped(page.to_string())).with("content-security-policy", &policy))
}
