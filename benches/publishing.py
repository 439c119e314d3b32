"""What `links publish` costs as a pile grows, against rdflib reading and writing the same dump.

Fails if a run takes 128 MB, if the time for each page grows by half, or if an unchanged pile publishes.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import harness

MOST_MB = 128
# How much the time for each page may grow from the smallest pile to the largest.
MOST_GROWTH = 1.5
PEER = """
import gzip, sys, rdflib
graph = rdflib.Graph().parse(gzip.open(sys.argv[1]), format="nt")
graph.serialize(gzip.open(sys.argv[2], "wb", 3), format="nt", encoding="utf-8")
"""


def measure(haypile: str, pile: Path, pages: int, faults: list[str]) -> dict[str, float]:
    """Prints the costs for a pile that is not yet published, and gives each run's seconds for a page."""
    publish = [haypile, "links", "publish", str(pile), "--format", "jsonl"]
    costs = {"first, with indexing": harness.run(publish), "unchanged": harness.run(publish)}
    with open(pile / "publish.toml", "a") as mapping:
        mapping.write('"haypile:words" = { from = "page.words", as = "number" }\n')
    costs["mapping changed"] = harness.run(publish)
    costs["all again"] = harness.run([*publish, "--restart"])
    peer = harness.run([sys.executable, "-c", PEER, pile / "published/dump.nt.gz", pile / "peer.nt.gz"])
    print(f"\n{pages:>14,} pages   CPU s  peak MB  speed-up  changesets")
    print(f"{'rdflib':20} {peer.cpu_s:7.2f} {peer.peak_mb:8.0f}")
    for name, cost in costs.items():
        changesets = len(cost.output.splitlines())
        print(f"{name:20} {cost.cpu_s:7.2f} {cost.peak_mb:8.0f} {peer.cpu_s / cost.cpu_s:9.1f} {changesets:11}")
        if cost.peak_mb >= MOST_MB:
            faults.append(f"{name} takes {cost.peak_mb:.0f} MB at {pages} pages")
        if (changesets == 0) != (name == "unchanged"):
            faults.append(f"{name} gives {changesets} changesets")
    return {name: cost.cpu_s / pages for name, cost in costs.items()}


def main() -> None:
    """Runs each size."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("haypile")
    parser.add_argument("--pages", type=int, nargs="+", default=[5_000, 50_000])
    arguments = parser.parse_args()
    faults: list[str] = []
    sizes = []
    for pages in sorted(arguments.pages):
        with tempfile.TemporaryDirectory() as scratch:
            harness.crawl(arguments.haypile, Path(scratch, "pile"), harness.Site(pages))
            sizes.append(measure(arguments.haypile, Path(scratch, "pile"), pages, faults))
    for name, seconds in sizes[-1].items():
        if seconds > MOST_GROWTH * sizes[0][name]:
            faults.append(f"{name} takes {seconds / sizes[0][name]:.1f} times as long for each page")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
