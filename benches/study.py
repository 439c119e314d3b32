#!/usr/bin/env python3
"""How search, the directory, related pages and records scale, against zgrep over the same archives.

    benches/study.py HAYPILE [--pages 5000 50000] [--keep FOLDER]

Each size is a generated site, crawled whole. The first run of a command builds its layer of the
index, and later runs only ask. Times are CPU seconds; a question's is the least of five runs.
It fails unless every command stays under 128 MB, every query takes at most a tenth of zgrep's
time, and the time that a page takes to index at most doubles from the least size to the greatest.

Needs gzip's zgrep and GNU time.
"""

import argparse
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import harness
from harness import Cost, subject_word, word

MOST_MB = 128
MOST_OF_ZGREP = 0.1
MOST_GROWTH = 2.0
RUNS = 5

RARE, USUAL, COMMON = subject_word(0, 900), subject_word(1, 20), word(0)
QUERIES = {
    "rare word": RARE,
    "word with a synonym": USUAL,
    "word on every page": COMMON,
    "three words": f"{subject_word(2, 3)} {subject_word(2, 30)} {word(40)}",
    "question with stop words": f"what is the {subject_word(3, 8)} of a {word(300)}",
    "phrase": f'"{subject_word(4, 0)} of the"',
    "prefix": f"{RARE[:-2]}*",
    "Boolean with fields": f"(title:{subject_word(5, 1)} OR {USUAL}) NOT {word(90)} site:127.0.3.6",
}


def ontology() -> str:
    """Each subject's commonest word, with ten concepts below it and ten below each of those."""
    lines = []
    for subject in range(harness.SUBJECTS):
        lines.append(subject_word(subject, 0))
        for branch in range(1, 11):
            lines.append(f"  {subject_word(subject, branch)}")
            leaves = range(branch * 10 + 1, branch * 10 + 11)
            lines += [f"    {subject_word(subject, leaf)} | {subject_word(subject, leaf + 500)}" for leaf in leaves]
    return "\n".join(lines)


def make_pile(haypile: str, pile: Path, pages: int) -> None:
    """Crawls a site of so many pages, unless the pile is there already, and deletes its index."""
    if not pile.exists():
        site, topic = harness.Site(pages), pile.with_suffix(".txt")
        topic.write_text(ontology())
        harness.crawl(haypile, pile, site, ["--ontology", str(topic), "--example", site.url(0)])
    shutil.rmtree(pile / "index", ignore_errors=True)


@dataclass
class Figures:
    """What each command took on one pile."""

    zgrep_s: float
    builds: dict[str, Cost]
    queries: dict[str, Cost]
    others: dict[str, Cost]


def measure(haypile: str, pile: Path) -> Figures:
    """Builds each layer, and then asks each question. Every command must find something."""

    def run(command: str, *options: str, runs: int = RUNS) -> Cost:
        costs = [harness.run([haypile, command, pile, *options]) for _ in range(runs)]
        if not costs[0].output:
            raise RuntimeError(f"{command} {options} found nothing")
        return min(costs, key=lambda cost: cost.cpu_s)

    archives = sorted((pile / "archive").iterdir())
    zgrep_s = min(harness.run(["zgrep", "-c", COMMON, *archives]).cpu_s for _ in range(2))
    builds = {
        "text and full text": run("search", RARE, runs=1),
        "directory": run("directory", runs=1),
        "records": run("records", "--limit", "10", runs=1),
        "the report": run("report", "--output", "-", runs=1),
    }
    queries = {name: run("search", query) for name, query in QUERIES.items()}
    others = {
        "directory, top": run("directory"),
        "directory, one concept": run("directory", subject_word(1, 0)),
        "related pages": run("related"),
        "search by author and year": run("search", f"author:{word(12)} year:2000..2010"),
        "records, filtered and sorted": run("records", "--where", "year>=2020", "--sort", "author", "--limit", "20"),
        "records, grouped": run("records", "--group", "year,author"),
        "records, all as CSV": run("records", "--format", "csv", runs=1),
    }
    return Figures(zgrep_s, builds, queries, others)


def faults(all_figures: dict[int, Figures]) -> list[str]:
    """The targets that were missed."""
    found = []
    for pages, figures in all_figures.items():
        costs = [*figures.builds.items(), *figures.queries.items(), *figures.others.items()]
        found += [f"{name} at {pages}: {cost.peak_mb:.0f} MB" for name, cost in costs if cost.peak_mb >= MOST_MB]
        shares = {name: cost.cpu_s / figures.zgrep_s for name, cost in figures.queries.items()}
        found += [f"{name} at {pages}: {share:.3f} of zgrep" for name, share in shares.items() if share > MOST_OF_ZGREP]
    few, many = min(all_figures), max(all_figures)
    for name, cost in all_figures[many].builds.items():
        growth = cost.cpu_s / many / (all_figures[few].builds[name].cpu_s / few)
        if growth > MOST_GROWTH:
            found.append(f"indexing {name}: a page takes {growth:.1f} times as long at {many} as at {few}")
    return found


def megabytes(folder: Path) -> float:
    """The size of the files in a folder."""
    return sum(file.stat().st_size for file in folder.iterdir()) / 1e6


def main() -> int:
    """Prints the figures for each size, and then any missed target."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("haypile")
    parser.add_argument("--pages", type=int, nargs="+", default=[5000, 50000])
    parser.add_argument("--keep", type=Path, help="keep the piles in this folder, and use them again")
    arguments = parser.parse_args()
    all_figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for pages in arguments.pages:
            pile = folder / f"pile-{pages}"
            make_pile(arguments.haypile, pile, pages)
            figures = all_figures[pages] = measure(arguments.haypile, pile)
            sizes = f"archives {megabytes(pile / 'archive'):.0f} MB, index {megabytes(pile / 'index'):.0f} MB"
            print(f"{pages} pages: {sizes}, zgrep {figures.zgrep_s:.2f} s")
            for kind, costs in [("index", figures.builds), ("query", figures.queries), ("other", figures.others)]:
                for name, cost in costs.items():
                    share = f"{cost.cpu_s / figures.zgrep_s:7.3f} of zgrep"
                    print(f"  {kind}  {name:30}{cost.cpu_s:8.3f} s{share}{cost.peak_mb:6.0f} MB", flush=True)
    missed = faults(all_figures)
    print("\n".join(f"missed: {fault}" for fault in missed) or "every target is met")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
