#!/usr/bin/env python3
"""Every command, and every page of the browser, on a small input and on a large one.

    benches/commands.py HAYPILE [--pages 5000 50000] [--keep FOLDER]

A size is a generated site of so many pages, crawled whole. Files grow with it: a concept and ten
triples for each page, and a paper for each hundred. Times are CPU seconds of one run, and the
first use of an index pays for it. It fails if a time grows over twice as fast as the input, if one
that should not grow at all grows threefold, or if a peak reaches 128 MB. `links repair` holds its
file whole, and may take five times the file's size besides.

Left out are `service`, which is `crawl` and `links check` in turn, and requests to search engines.
Needs GNU time.
"""

import argparse
import contextlib
import http.client
import os
import shlex
import subprocess
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Iterator
from pathlib import Path

import diff
import harness
from harness import Cost, subject_word, word

from study import ontology

MOST_MB = 128
MOST_COPIES = 5
MOST_OF_INPUT_GROWTH = 2.0
MOST_FLAT_GROWTH = 3.0
# Shorter times are mostly noise, and count as this in a ratio.
LEAST_S = 0.03

# In this order. A leading "=" marks a job that does not grow with the input; a comment tells repeats apart.
COMMANDS = """
crawl pile --keep all --delay-ms 0 --daily-cap 100000 --example {url} --ontology topic.txt
= crawl pile # resumed
= status pile
= doctor pile
list pile --limit 20
list pile --all --format csv
list pile --format bibtex
explain pile {url}
graph pile --format csv
= mark pile {url} relevant
= note pile {url} seen
= block pile blocked.test
= add-seed pile {url}
crawl pile # after a mark
search pile {word} # first
search pile {word}
directory pile # first
directory pile
related pile
records pile --limit 20 # first
records pile --group year
cluster pile # first
cluster pile
communities pile # first
communities pile
report pile
sync pile stick # first
sync pile stick
verify pile
merge merged stick # first
merge merged stick
paper {papers}
seeds {papers} --show-queries
ontology learn {papers}
ontology learn pile
ontology suggest pile
ontology import concepts.txt -o concepts.ttl
ontology export concepts.ttl --format csv
ontology check concepts.ttl
ontology draw concepts.ttl
links check pile
links list pile --all
links show pile {url}
links events pile
links publish pile # first
links publish pile
links diff old.nt new.nt --format jsonl
links repair moves.jsonl old.nt
"""
WITH_A_NODE = """
links follow other {node} # first
= links follow other
links mirror other
links send other {node} links.nt --token-file peers.token
links received pile
links ask asking {node} --token-file peers.token
= links subscribers pile
"""
PAGES = """
= /
/search?q={word}
/page?url={url}
/original?url={url}
/related?to={url}
/directory
/records
/clusters
/communities
/report
/links
/marks
/suggestions
= /ontology
= /ontology/drawing
= /published/void.ttl
/oai?verb=ListRecords&metadataPrefix=oai_dc
"""


def write_inputs(pages: int) -> dict[str, str]:
    """Writes the files that the commands name, starts the site, and gives the values of their blanks."""
    Path("topic.txt").write_text(ontology())
    depths = (0 if number % 100 == 0 else 1 if number % 10 == 1 else 2 for number in range(pages))
    Path("concepts.txt").write_text("".join(f"{'  ' * depth}{word(at)}\n" for at, depth in enumerate(depths)))
    papers = [f"paper-{number}.txt" for number in range(max(2, pages // 100))]
    for number, name in enumerate(papers):
        Path(name).write_text(".\n\n".join(harness.Site.paragraphs(number)))
    diff.Version(pages).write(Path("old.nt"))
    diff.Version(pages, moved=5).write(Path("new.nt"))
    link = "<http://library.test/{0}> <http://www.w3.org/2002/07/owl#sameAs> <http://museum.test/{0}> .\n"
    Path("links.nt").write_text("".join(link.format(number) for number in range(pages)))
    Path("stick").mkdir()
    return {"url": harness.Site(pages).url(0), "word": subject_word(1, 20), "papers": " ".join(papers)}


def run_commands(haypile: str, lines: str, blanks: dict[str, str]) -> Iterator[tuple[str, Cost]]:
    """Runs each line."""
    for line in lines.strip().splitlines():
        words = shlex.split(line.removeprefix("= ").format(**blanks), comments=True)
        # The machine need not be fit to be left alone.
        cost = harness.run([haypile, *words], codes=(0, 1) if words[0] == "doctor" else (0,))
        if words[:2] == ["links", "diff"]:
            Path("moves.jsonl").write_text(cost.output)
        yield line, cost


@contextlib.contextmanager
def serving(haypile: str) -> Iterator[tuple[int, str]]:
    """The process and the address of a fresh server."""
    command = [haypile, "serve", "pile", "--listen", "127.0.0.1:0", "--peer-token-file", "peers.token"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            yield server.pid, server.stdout.readline().strip()
        finally:
            server.terminate()


def visit(process: int, address: str, path: str) -> Cost:
    """What a page costs the server. It is asked for again while it is being made, as a browser would."""
    # Linux's number for the CPU clock of a process, as clock_getcpuclockid(3) gives it.
    clock = ~process << 3 | 2
    cpu_s, wall_s, status = time.clock_gettime(clock), time.perf_counter(), 503
    while status == 503:
        with contextlib.closing(http.client.HTTPConnection(urllib.parse.urlsplit(address).netloc)) as connection:
            connection.request("GET", path)
            reply = connection.getresponse()
            status, body = reply.status, reply.read().decode(errors="replace")
    if status != 200:
        raise RuntimeError(f"{path} gave {status}: {body}")
    peak_kb = Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()[0]
    return Cost(time.clock_gettime(clock) - cpu_s, time.perf_counter() - wall_s, int(peak_kb) / 1024, body)


def measure(haypile: str, pages: int) -> Iterator[tuple[str, Cost]]:
    """The cost of each command and page, in the current folder."""
    blanks = write_inputs(pages)
    yield from run_commands(haypile, COMMANDS, blanks)
    with serving(haypile) as (_, address):
        yield from run_commands(haypile, WITH_A_NODE, {"node": address})
    quoted = {name: urllib.parse.quote(value, safe="") for name, value in blanks.items()}
    for line in PAGES.strip().splitlines():
        with serving(haypile) as (process, address):
            yield line, visit(process, address, line.removeprefix("= ").format(**quoted))


def main() -> int:
    """Prints a row for each command, and then any missed target."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("haypile", type=os.path.abspath)
    parser.add_argument("--pages", type=int, nargs=2, default=[5_000, 50_000])
    parser.add_argument("--keep", type=os.path.abspath, help="leave the piles and files in this new folder")
    arguments = parser.parse_args()
    few, many = arguments.pages
    missed = []
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(arguments.keep or scratch, str(pages)) for pages in (few, many)]
        for folder in folders:
            folder.mkdir(parents=True)
        os.chdir(folders[0])
        small = dict(measure(arguments.haypile, few))
        os.chdir(folders[1])
        print(f"{'':50}{few:>8} s{many:>8} s  growth  peaks in MB")
        for line, large in measure(arguments.haypile, many):
            growth = max(large.cpu_s, LEAST_S) / max(small[line].cpu_s, LEAST_S)
            times = f"{small[line].cpu_s:10.3f}{large.cpu_s:10.3f}{growth:8.1f}"
            print(f"{line[:49]:50}{times}{small[line].peak_mb:7.0f}{large.peak_mb:6.0f}", flush=True)
            if growth > (MOST_FLAT_GROWTH if line.startswith("=") else MOST_OF_INPUT_GROWTH * many / few):
                missed.append(f"{line} takes {growth:.1f} times as long")
            held_mb = Path("old.nt").stat().st_size / 2**20 if line.startswith("links repair") else 0
            if large.peak_mb >= MOST_MB + MOST_COPIES * held_mb:
                missed.append(f"{line} peaks at {large.peak_mb:.0f} MB")
    print("\n".join(f"missed: {fault}" for fault in missed) or "every target is met")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
