//! Link health, events, and the user's word on a move.

use super::visitor::{Served, encoded};
use crate::watched::{Site, check, page, prose};

#[test]
fn changes_are_shown_and_an_unclear_move_is_decided() {
    let (site, user) = Site::crawled(4);
    let served = Served::start(&user, &[]);
    assert!(
        served
            .get("/links")
            .text(".lead")
            .contains("not been checked")
    );
    for number in [1, 2] {
        site.remove(&format!("/p{number}"));
        for (name, extra) in [("a", 10), ("b", 20)] {
            let more = format!("<main>{}</main>", prose(extra + number));
            site.put(&format!("/{name}{number}"), page(number) + &more);
        }
    }
    site.put(
        "/p3",
        page(3) + "<main><p>Closed on &lt;b&gt;Mondays, from now on.</main>",
    );
    site.list_all();
    check(&user, &[]);

    let saved = |path| served.get(&format!("/page?{}", encoded(&[("url", &site.url(path))])));
    assert!(saved("/p3").text("ins").contains("Closed on <b>Mondays"));
    assert!(saved("/p1").text(".banner").contains("may have moved"));
    let health = served.get("/links");
    assert_eq!(health.texts(".decision .line").len(), 4);
    let (heir, form) = (site.url("/b1"), format!("[value='{}']", site.url("/p1")));
    assert_eq!(
        served
            .submit(&health.form(&form), &[("to", &site.url("/p2"))])
            .status,
        400
    );
    let health = served.submit(&health.form(&form), &[("to", &heir)]);
    let health = served.submit(&health.form("[name=gone]"), &[("gone", "1")]);
    assert_eq!(health.texts("main h2"), ["Removed", "Moved"]);
    assert_eq!(site.troubles(&user), ["removed /p2", "moved /p1"]);

    let events = served.get("/events");
    assert_eq!(events.texts(".score")[..2], ["Removed", "Moved"]);
    assert_eq!(served.click(&events, "Moved").texts(".score"), ["Moved"]);
    assert!(saved("/p2").text(".banner").contains("gone"));
    assert!(saved("/p2").text(".text").contains(&prose(2)));
}
