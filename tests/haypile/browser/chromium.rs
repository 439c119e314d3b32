//! The pages in a real browser, which `drive.py` works.

use std::process::Command;

use super::harvest;
use super::visitor::Served;
use crate::server::{Response, Server};
use crate::user::Running;

/// A page of another site that tries to read and to change the pile, and notes what it could read.
fn other_site(pile: String) -> Server {
    Server::start(move |_| {
        Response::html(format!(
            "<iframe name=frame src='{pile}/marks'></iframe><img src='{pile}/assets/icon.svg'>\
             <form method=post action='{pile}/note' target=frame>\
             <input name=url value='http://a.test/'><input name=text value='Planted'><button>Send</button></form>"
        ))
    })
}

#[test]
#[ignore = "needs Chromium, and Python with playwright"]
fn a_librarian_works_the_pile_in_chromium() {
    let (user, site) = harvest();
    let served = Served::start(&user, &["--token-file", "token"]);
    let other = other_site(served.url(""));
    let requests = site.log().len();
    let mut command = Command::new("python3");
    command.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/haypile/browser/drive.py"
    ));
    command.args([
        env!("CARGO_BIN_EXE_haypile"),
        &served.url(""),
        &site.url(""),
        &other.url("/"),
    ]);
    let output = Running::new(command.current_dir(user.path(""))).finish();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert_eq!(
        site.paths()[requests..],
        [""; 0],
        "the browser asked the harvested site"
    );
}
