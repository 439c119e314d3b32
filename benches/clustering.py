#!/usr/bin/env python3
"""The time and memory of `cluster` and `communities`, against scikit-learn's vectoriser and k-means.

    benches/clustering.py HAYPILE [--pages 5000 50000]

Times are CPU seconds on one thread. scikit-learn is handed the pages' text and the right k, and only its
two calls are timed. haypile chooses k itself, and starts from three points: the archives, with no index;
the pages' text, as any other study command leaves it in the index; and its own earlier run. Fails unless
the run from text is twice as fast, time grows about linearly, and every command stays under 128 MB.

Needs scikit-learn.
"""

import argparse
import contextlib
import json
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

import harness
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

LEAST_SPEEDUP = 2
MOST_MB = 128
# How much the time for each page may grow from the smallest pile to the largest.
MOST_GROWTH = 1.5
COMMANDS = {
    "from archives": ["cluster"],
    "from text": ["cluster"],
    "again": ["cluster"],
    **{name: ["cluster", "--algorithm", name] for name in ["k-means", "k-medoids", "agglomerative", "ward"]},
    "200 clusters": ["cluster", "--k", "200"],
    "communities": ["communities"],
}


def peer(pages: int) -> tuple[float, float]:
    """scikit-learn's seconds, and its adjusted Rand index."""
    texts = [" ".join(harness.Site.paragraphs(page)) for page in range(pages)]
    with threadpool_limits(1):
        start = time.process_time()
        vectors = TfidfVectorizer(stop_words="english", sublinear_tf=True, min_df=2).fit_transform(texts)
        found = KMeans(harness.SUBJECTS, random_state=0).fit_predict(vectors)
        seconds = time.process_time() - start
    return seconds, adjusted_rand_score([harness.Site.subject(page) for page in range(pages)], found)


def agreement(output: str) -> float:
    """The adjusted Rand index of a listing's clusters or communities."""
    rows = [json.loads(line) for line in output.splitlines()]
    found = [row.get("cluster") or row.get("community") or 0 for row in rows]
    return float(adjusted_rand_score([harness.Site.subject(row["url"]) for row in rows], found))


def measure(haypile: str, pages: int, faults: list[str]) -> dict[str, float]:
    """Prints the costs at one size, and gives each command's seconds for a page."""
    peer_s, peer_rand = peer(pages)
    print(f"\n{pages:>7,} pages   CPU s  peak MB  speed-up  adjusted Rand")
    print(f"{'scikit-learn':14} {peer_s:6.2f} {'':18} {peer_rand:14.3f}")
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch:
        pile = Path(scratch, "pile")
        harness.crawl(haypile, pile, harness.Site(pages))
        for name, (command, *options) in COMMANDS.items():
            if name == "from text":
                with contextlib.closing(sqlite3.connect(pile / "index/pages.sqlite")) as index:
                    index.executescript("DROP TABLE keywords; DELETE FROM cursors WHERE name LIKE 'keywords %'")
            cost = harness.run([haypile, command, pile, *options, "--format", "jsonl"])
            speedup = f"{peer_s / cost.cpu_s:.1f}" if command == "cluster" else ""
            print(f"{name:14} {cost.cpu_s:6.2f} {cost.peak_mb:8.0f} {speedup:>9} {agreement(cost.output):14.3f}")
            seconds[name] = cost.cpu_s / pages
            if cost.peak_mb >= MOST_MB:
                faults.append(f"{name} takes {cost.peak_mb:.0f} MB at {pages} pages")
    if seconds["from text"] * pages * LEAST_SPEEDUP > peer_s:
        faults.append(f"the run from text is not {LEAST_SPEEDUP} times as fast as scikit-learn at {pages} pages")
    return seconds


def main() -> None:
    """Runs each size."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("haypile")
    parser.add_argument("--pages", type=int, nargs="+", default=[5_000, 50_000])
    arguments = parser.parse_args()
    faults: list[str] = []
    sizes = [measure(arguments.haypile, pages, faults) for pages in sorted(arguments.pages)]
    for name in COMMANDS:
        if sizes[-1][name] > MOST_GROWTH * sizes[0][name]:
            faults.append(f"{name} takes {sizes[-1][name] / sizes[0][name]:.1f} times as long for each page")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
