//! The style sheet, scripts and icon, which are part of the program.

use anyhow::Result;

use crate::serve::{Refusal, Request, Response, Site};

const SCRIPT: &str = "text/javascript; charset=utf-8";

pub fn file(_: &Site, request: &Request) -> Result<Response> {
    let style = || [crate::html::STYLE, include_str!("../assets/browser.css")].concat();
    Ok(match request.rest.as_str() {
        "browser.css" => Response::new("text/css; charset=utf-8", style()),
        "browser.js" => Response::new(SCRIPT, include_str!("../assets/browser.js")),
        "editor.js" => Response::new(SCRIPT, include_str!("../assets/editor.js")),
        "icon.svg" => Response::new("image/svg+xml", include_str!("../assets/icon.svg")),
        _ => return Err(Refusal::not_found("There is no such file.").into()),
    })
}
