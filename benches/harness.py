"""What the benchmarks share: a generated web on loopback, a pile crawled from it, and a command's cost."""

import functools
import html
import itertools
import os
import random
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SUBJECTS = 8
HOSTS = 16
COMMON_WORDS = 30_000
SUBJECT_WORDS = 1_500
LINKS_PER_PAGE = 10
STOP_WORDS = "the of and to in a is that for with as on by are from it this was at".split()
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]


@dataclass(frozen=True)
class Cost:
    """What one run of a command took, and what it wrote to standard output."""

    cpu_s: float
    wall_s: float
    peak_mb: float
    output: str


def run(command: Sequence[str | Path], codes: Sequence[int] = (0,)) -> Cost:
    """Runs a command that must end with one of these exit codes.

    GNU time (Debian's package `time`) gives the peak: a child of this process would inherit ours.
    """
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(["time", "-f", "%M", "-o", peak.name, *command], stdout=out, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        log.seek(0)
        if child.returncode not in codes:
            raise RuntimeError(f"{command} failed: {log.read().decode(errors='replace')}")
        peak_mb = int(peak.read().split()[-1]) / 1024
        return Cost(usage.ru_utime + usage.ru_stime, wall_s, peak_mb, out.read().decode())


def word(number: int) -> str:
    """A made-up word of two syllables or more, different for each number."""
    letters, rest = "", number + len(SYLLABLES)
    while rest:
        rest, syllable = divmod(rest, len(SYLLABLES))
        letters += SYLLABLES[syllable]
    return letters


def subject_word(subject: int, rank: int) -> str:
    """The word of a subject that has this rank in frequency, from 0."""
    return word(COMMON_WORDS + subject * SUBJECT_WORDS + rank)


@functools.cache
def vocabulary(subject: int) -> tuple[list[str], list[float]]:
    """The words of a subject's pages and their cumulative weights, by Zipf's law."""
    words: list[str] = []
    weights: list[float] = []
    for share, part in [
        (0.35, STOP_WORDS),
        (0.50, [word(number) for number in range(COMMON_WORDS)]),
        (0.15, [subject_word(subject, rank) for rank in range(SUBJECT_WORDS)]),
    ]:
        zipf = [1 / (rank + 3) for rank in range(len(part))]
        scale = share / sum(zipf)
        words += part
        weights += [weight * scale for weight in zipf]
    return words, list(itertools.accumulate(weights))


class Site:
    """Serves numbered pages on several subjects, from several loopback addresses. Page 0 leads to all."""

    def __init__(self, pages: int) -> None:
        self.pages = pages
        self.roots: list[str] = []
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                name = self.path.removeprefix("/page/")
                body = site.markup(int(name)).encode() if name.isdigit() else b""
                self.send_response(200 if body else 404)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                """Stays quiet."""

        for number in range(HOSTS):
            server = ThreadingHTTPServer((f"127.0.3.{number + 1}", 0), Handler)
            self.roots.append(f"http://127.0.3.{number + 1}:{server.server_address[1]}")
            threading.Thread(target=server.serve_forever, daemon=True).start()

    def url(self, page: int) -> str:
        """Where a page is served. Each host has two subjects."""
        return f"{self.roots[(page + page // HOSTS % 2) % HOSTS]}/page/{page}"

    @staticmethod
    def subject(page: int | str) -> int:
        """The subject of a page, given by number or by URL."""
        return int(str(page).rpartition("/")[2]) % SUBJECTS

    @staticmethod
    def paragraphs(page: int) -> list[str]:
        """A page's title, and then its paragraphs: some 650 words in all."""
        chance = random.Random(page)
        words, weights = vocabulary(Site.subject(page))
        lengths = [6] + [chance.randint(30, 130) for _ in range(chance.randint(3, 13))]
        return [" ".join(chance.choices(words, cum_weights=weights, k=length)).capitalize() for length in lengths]

    def links(self, page: int) -> list[int]:
        """The pages that a page cites: most on its own subject, and low numbers most often."""
        chance = random.Random(-page - 1)
        cited = [int(self.pages * chance.random() ** 2) for _ in range(LINKS_PER_PAGE)]
        alike = [other - other % SUBJECTS + page % SUBJECTS for other in cited[1:]]
        children = range(page * 4 + 1, page * 4 + 5)
        return [other for other in [*children, cited[0], *alike] if other < self.pages]

    def markup(self, page: int) -> str:
        """A page, with a menu, citation elements and links."""
        title, *paragraphs = self.paragraphs(page)
        facts = {
            "citation_title": title,
            "citation_author": f"{word(page % 499).title()}, {word(page % 7).title()}",
            "citation_publication_date": f"{1990 + page % 35}/{1 + page % 12}/{1 + page % 28}",
        }
        head = "".join(f'<meta name="{name}" content="{html.escape(value)}">' for name, value in facts.items())
        menu = "".join(f'<li><a href="{self.url(other)}">{word(other)}</a>' for other in range(min(6, self.pages)))
        body = "\n".join(f"<p>{paragraph}.</p>" for paragraph in paragraphs)
        cited = ", ".join(f'<a href="{self.url(other)}">{word(other % 5000)}</a>' for other in self.links(page))
        return (
            f"<!doctype html><html lang=en><title>{title}</title>{head}<nav><ul>{menu}</ul></nav>\n"
            f"<main><h1>{title}</h1>{body}<p>{paragraphs[0][:200]}: {cited}.</p></main></html>"
        )


def crawl(haypile: str | Path, pile: Path, site: Site, options: Sequence[str] = ()) -> Cost:
    """Stores every page of a site in a pile."""
    return run([haypile, "crawl", pile, "--keep", "all", "--delay-ms", "0", "--seed", site.url(0), *options])
