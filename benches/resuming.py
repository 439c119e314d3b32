#!/usr/bin/env python3
"""Resuming, `status` and their kin on a pile of a million URLs, against a pile of a thousand.

    benches/resuming.py HAYPILE [--urls 1000000] [--keep FOLDER]

The pile comes from a real crawl of small pages with 500 links each. The first pages link to what
robots.txt forbids, which puts so many URLs in the catalog without a request. Later pages leave as
many again waiting. Times are CPU seconds, the least of three runs. It fails if `status`, or a
crawl that resumes and fetches a page, takes a quarter of a second, also after a kill.

Needs GNU time.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import harness
from harness import Cost, word

LINKS_PER_PAGE = 500
MOST_S = 0.25
RUNS = 3
INSTANT = ("status", "resume", "resume after a kill")


class Handler(BaseHTTPRequestHandler):
    """/closed/N and /open/N link to /closed-link/… and /open-link/…, and each closed page to the one before."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    requests = threading.Semaphore(0)

    def handle(self) -> None:
        """A crawl may be killed in the middle of a request."""
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        kind, _, name = self.path[1:].partition("/")
        if kind == "robots.txt":
            body = "User-agent: *\nDisallow: /closed-link/\n"
        else:
            number = int(name) + (kind == "open") * 10**7 + (kind == "open-link") * 10**8
            first = int(name) * LINKS_PER_PAGE
            links = [] if kind == "open-link" else range(first, first + LINKS_PER_PAGE)
            body = "<p>" + "<p>".join(harness.Site.paragraphs(number))
            body += "<nav>" + "".join(f'<a href="/{kind}-link/{link}">{word(link % 5000)}</a> ' for link in links)
            if kind == "closed" and number > 0:
                body += f'<a href="{number - 1}">more</a>'
        self.send_response(200)
        self.send_header("Content-Type", "text/plain" if kind == "robots.txt" else "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())
        self.requests.release()

    def log_message(self, format: str, *args: object) -> None:
        """Stays quiet."""


def make_pile(haypile: str, pile: Path, root: str, urls: int) -> None:
    """Crawls until so many URLs are in the catalog, and so many wait."""
    pages, seeds = urls // LINKS_PER_PAGE, pile.with_suffix(".txt")
    crawl = [haypile, "crawl", str(pile), "--keep", "all", "--delay-ms", "0", "--daily-cap", "100000"]
    harness.run([*crawl, "--example", f"{root}/closed/{pages - 1}", "--strategy", "breadth"])
    seeds.write_text("".join(f"{root}/open/{page}\n" for page in range(pages)))
    harness.run([*crawl, "--seeds", seeds, "--strategy", "best", "--max-pages", str(pages)])


def kill_a_crawl(haypile: str, pile: Path) -> None:
    """Kills a crawl when it has fetched a hundred pages."""
    Handler.requests = threading.Semaphore(0)
    with subprocess.Popen([haypile, "crawl", pile], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as crawl:
        is_working = all(Handler.requests.acquire(timeout=120) for _ in range(100))
        crawl.kill()
    if not is_working:
        raise RuntimeError("the crawl did not go on")


def measure(haypile: str, pile: Path, root: str) -> dict[str, Cost]:
    """What each command takes on one pile."""
    resume, page = ["crawl", "--max-pages", "1"], f"{root}/closed/1"
    costs = {}
    for name, (command, *options) in {
        "status": ["status"],
        "resume": resume,
        "resume after a kill": resume,
        "explain a page": ["explain", page],
        "explain a waiting link": ["explain", f"{root}/open-link/999"],
        "list": ["list", "--limit", "20"],
        "search": ["search", word(0)],
        "note": ["note", page, "seen"],
    }.items():
        runs = []
        for _ in range(RUNS):
            if name == "resume after a kill":
                kill_a_crawl(haypile, pile)
            runs.append(harness.run([haypile, command, pile, *options]))
        costs[name] = min(runs, key=lambda cost: cost.cpu_s)
    return costs


def main() -> int:
    """Prints the large pile's status, a row for each command, and then any missed target."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("haypile")
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="leave the piles in this folder")
    arguments = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.3.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    root, sizes, figures = f"http://127.0.3.1:{server.server_address[1]}", [1000, arguments.urls], []
    with tempfile.TemporaryDirectory() as scratch:
        for urls in sizes:
            pile = Path(arguments.keep or scratch, f"pile-{urls}")
            pile.parent.mkdir(exist_ok=True)
            make_pile(arguments.haypile, pile, root, urls)
            figures.append(measure(arguments.haypile, pile, root))
    small, large = figures
    print(f"{large['status'].output}\n{'':24}{sizes[0]:>8} s{sizes[1]:>8} s  peak in MB")
    for name, cost in large.items():
        print(f"{name:24}{small[name].cpu_s:10.3f}{cost.cpu_s:10.3f}{cost.peak_mb:12.0f}")
    missed = [name for name in INSTANT if large[name].cpu_s >= MOST_S]
    print("\n".join(f"missed: {name}" for name in missed) or "every target is met")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
