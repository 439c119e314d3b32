"""Opens pile/report.html on a phone's screen, uses the map, and prints what happened."""

import json
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium"), timeout=300_000).new_page()
    page.set_default_timeout(300_000)
    page.set_viewport_size({"width": 360, "height": 740})
    requests: list[str] = []
    complaints: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.goto(Path("pile/report.html").resolve().as_uri())

    dots = page.locator(".dot")
    dots.first.click()
    radii = [dot.get_attribute("r") for dot in dots.all()]
    seen = {
        "caption": page.locator(".map figcaption a").text_content() == dots.first.text_content(),
        "lines": "L" in (page.locator(".citations path").get_attribute("d") or ""),
    }
    page.get_by_label("Hub").check()
    outcome = {
        "requests": len([url for url in requests if not url.startswith("data:")]),
        "complaints": complaints,
        "title": page.title(),
        "width": page.evaluate("document.documentElement.scrollWidth"),
        "resized": radii != [dot.get_attribute("r") for dot in dots.all()],
    }
    print(json.dumps(seen | outcome))
