"""Works a served pile in Chromium. It runs in the folder that holds `pile` and `token`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import BrowserContext, Locator, Page, expect, sync_playwright

HAYPILE, SERVER, SITE, OTHER_SITE = sys.argv[1:]
PATIENCE_MS = 90_000
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def haypile(*words: str) -> str:
    return subprocess.run([HAYPILE, *words], check=True, capture_output=True, text=True).stdout


def button(within: Page | Locator, name: str) -> Locator:
    return within.get_by_role("button", name=name, exact=True)


def go_to(page: Page, section: str) -> None:
    page.get_by_role("navigation", name="Sections").get_by_role("link", name=section).click()
    expect(page.locator("h1")).to_contain_text(section)


def enter(page: Page, label: str, text: str) -> None:
    field = page.get_by_label(label, exact=True)
    field.fill(text)
    with page.expect_navigation():
        field.press("Enter")


def in_tree(page: Page, name: str) -> Locator:
    return page.locator("#tree").get_by_role("link", name=name, exact=True)


def choose(page: Page, name: str) -> None:
    in_tree(page, name).click()
    expect(page.locator(".centre")).to_have_text(name)


def sign_in(page: Page) -> None:
    page.goto(f"{SERVER}/marks")
    enter(page, "Token", Path("token").read_text().strip())
    expect(page.locator("h1")).to_have_text("Marks and notes")


def watch_the_status(page: Page) -> None:
    go_to(page, "Status")
    expect(page.locator(".state")).to_contain_text("out of links")
    haypile("crawl", "pile", "--seed", f"{SITE}/birds/77", "--max-pages", "0")
    expect(page.locator(".state")).to_contain_text("--max-pages")


def search_and_browse(page: Page) -> None:
    enter(page, "Search the harvest", "pistons")
    expect(page.locator(".detail mark").first).to_have_text("piston")
    page.locator(".title a").first.click()
    expect(page.locator("h1")).to_contain_text("engine")
    go_to(page, "Directory")
    page.get_by_role("link", name="falcon", exact=True).click()
    expect(page.locator(".detail mark").first).to_have_text("falcon")
    go_to(page, "Records")
    page.get_by_label("Group by").select_option("year")
    button(page, "Show").click()
    expect(page.locator("tbody td")).to_have_text(["2020", "6", "2021", "6"])


def name_a_cluster(page: Page) -> None:
    go_to(page, "Clusters")
    card = page.locator(".card").first
    card.get_by_text("Rename").click()
    card.get_by_label("Name of the cluster").fill("First shelf")
    button(card, "Save the name").click()
    expect(card.locator("h2")).to_have_text("First shelf")


def read_mark_and_note(page: Page) -> None:
    lively = urlencode({"url": f"{SITE}/lively"})
    for path in ["original", "page"]:
        page.goto(f"{SERVER}/{path}?{lively}", wait_until="networkidle")
        expect(page.locator("body")).to_contain_text("Written out:")
        assert page.title() != "ran"
    button(page, "Off topic").click()
    expect(button(page, "Off topic")).to_have_attribute("aria-pressed", "true")
    button(page, "On topic").click()
    expect(button(page, "On topic")).to_have_attribute("aria-pressed", "true")
    page.get_by_label("Note").fill("苍鹭, for the reading list")
    with page.expect_navigation():
        button(page, "Save the note").click()
    rows = haypile("list", "pile", "--format", "jsonl").splitlines()
    assert any('"mark":"relevant"' in row and "苍鹭, for the reading list" in row for row in rows), rows


def accept_a_suggestion(page: Page) -> None:
    go_to(page, "Suggestions")
    first = page.locator(".entries > li").first
    name = first.locator(".title").inner_text()
    button(first, "Accept").click()
    expect(page.locator("aside")).to_contain_text(name)
    assert name in haypile("ontology", "suggest", "pile", "--decided")


def edit_the_ontology(page: Page) -> None:
    go_to(page, "Ontology")
    choose(page, "birds")
    enter(page, "New narrower concept", "raptors")
    in_tree(page, "falcon").drag_to(in_tree(page, "raptors"))
    expect(page.locator(".map .above")).to_have_text("raptors")
    enter(page, "New synonym", "隼")
    expect(page.locator(".chips")).to_contain_text("隼")
    in_tree(page, "birds").drag_to(in_tree(page, "falcon"))
    expect(page.locator("#problem")).to_contain_text("cycle")
    button(page, "Under nests").click()
    expect(in_tree(page, "egg")).to_be_hidden()

    page.get_by_label("Linked concept").fill("her")
    expect(page.locator("#names option")).to_have_attribute("value", "heron")
    enter(page, "Linked concept", "heron")
    expect(page.locator(".verdict")).to_contain_text("1 error")
    button(page, "Undo").click()
    expect(page.locator(".verdict")).to_contain_text("Consistent")


def edit_in_two_tabs(page: Page, context: BrowserContext) -> None:
    choose(page, "heron")
    other = context.new_page()
    other.goto(page.url)
    enter(other, "New synonym", "egret")
    other.close()
    enter(page, "Name", "bittern")
    expect(page.locator("#problem")).to_contain_text("changed in another window")
    expect(page.locator(".chips")).to_contain_text("egret")


def import_a_large_thesaurus(page: Page) -> None:
    go_to(page, "Ontology")
    Path("broken.ttl").write_text("@prefix : <http://a.test/> .\n:a :b")
    page.locator("#import").set_input_files("broken.ttl")
    expect(page.locator("#problem")).to_contain_text("broken.ttl")
    Path("shelves.txt").write_text("".join(f"shelf {at}\n  book {at}\n" for at in range(60)))
    page.locator("#import").set_input_files("shelves.txt")
    expect(page.locator(".panel h2")).to_have_text("120 concepts")
    expect(in_tree(page, "book 7")).to_have_count(0)
    button(page, "Under shelf 7").click()
    choose(page, "book 7")
    button(page, "Undo").click()
    choose(page, "raptors")


def fit_a_phone(page: Page) -> None:
    page.set_viewport_size({"width": 360, "height": 740})
    tabs = page.get_by_role("navigation", name="Sections").get_by_role("link").all()
    for path in [tab.get_attribute("href") for tab in tabs]:
        page.goto(f"{SERVER}{path}")
        expect(page.locator(".gate")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def visit_another_site(context: BrowserContext) -> None:
    """It is on the same host, so the browser sends it the cookie: only our own checks stand in its way."""
    page = context.new_page()
    page.goto(OTHER_SITE)
    read = "url => fetch(url, {credentials: 'include'}).then(answer => answer.text(), () => null)"
    assert page.evaluate(read, f"{SERVER}/marks") is None
    assert page.evaluate("document.images[0].naturalWidth") == 0
    assert "Marks and notes" not in page.frames[1].content()
    page.evaluate("document.forms[0].target = ''")
    button(page, "Send").click()
    expect(page.locator("main")).to_contain_text("came from another site")
    page.goto(f"{SERVER}/marks")
    expect(page.locator(".note")).to_have_text(["苍鹭, for the reading list"])


def main() -> None:
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=FLAGS, chromium_sandbox=os.geteuid() != 0
        )
        context = browser.new_context()
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        requests: list[str] = []
        messages: list[str] = []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(f"{message.type}: {message.text}"))
        page.on("pageerror", lambda error: messages.append(str(error)))
        sign_in(page)
        watch_the_status(page)
        search_and_browse(page)
        name_a_cluster(page)
        read_mark_and_note(page)
        accept_a_suggestion(page)
        edit_the_ontology(page)
        edit_in_two_tabs(page, context)
        import_a_large_thesaurus(page)
        fit_a_phone(page)
        visit_another_site(context)
        browser.close()
    assert not [url for url in requests if not url.startswith(f"{SERVER}/")], requests
    # The browser notes each refusal that was asked for above. Anything else is a fault or a blocked load.
    faults = [text for text in messages if not text.startswith("verbose: ")]
    assert not [text for text in faults if "the server responded with a status of" not in text], faults


if __name__ == "__main__":
    main()
