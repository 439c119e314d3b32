//! Signing in, and the pages that stand in for one that cannot be shown. Anyone may see these.

use anyhow::Result;
use maud::{Markup, html};

use super::frame::{self, document};
use crate::serve::http::StatusCode;
use crate::serve::{Refusal, Request, Response, Site};

/// A refusal as a page.
pub fn refusal(refusal: &Refusal) -> Response {
    let (title, content) = match refusal.status {
        StatusCode::UNAUTHORIZED => ("Sign in", form(&refusal.message)),
        StatusCode::SERVICE_UNAVAILABLE => ("One moment", waiting(&refusal.message)),
        StatusCode::NOT_FOUND => ("Not here", explanation(&refusal.message)),
        _ => ("That did not work", explanation(&refusal.message)),
    };
    let body = html! {
        main.gate { img src="/assets/icon.svg" alt="" width="44" height="44"; h1 { (title) } (content) }
    };
    refusal.shown_as(document(&format!("{title} · haypile"), body))
}

fn form(message: &str) -> Markup {
    html! {
        p role="alert" { (message) }
        form.row method="post" action="/sign-in" {
            input type="password" name="token" aria-label="Token" autocomplete="current-password" required autofocus;
            button.primary { "Sign in" }
        }
        p.soft { "It is in the file that " code { "haypile serve" } " named when it started." }
    }
}

fn waiting(message: &str) -> Markup {
    let (work, progress) = message.split_once('\n').unwrap_or((message, ""));
    html! {
        p role="status" { (work) }
        p.soft { (progress) }
        p { a href="/" { "Back to the harvest" } }
    }
}

fn explanation(message: &str) -> Markup {
    html! {
        p.message role="alert" { (frame::sentence(message)) }
        p { a href="/" { "Back to the harvest" } }
    }
}

pub fn sign_in(site: &Site, request: &Request) -> Result<Response> {
    let cookie = site.guard.sign_in(request.form()?.required("token")?);
    let wrong = || Refusal::new(StatusCode::UNAUTHORIZED, "That is not the token.");
    let is_secure = request.origin().starts_with("https:");
    let cookie = cookie.ok_or_else(wrong)? + if is_secure { "; Secure" } else { "" };
    Ok(frame::back(request).with("set-cookie", &cookie))
}

/// Where a browser lands whose first try was wrong.
pub fn signed_in(_: &Site, _: &Request) -> Result<Response> {
    Ok(Response::see_other("/"))
}
