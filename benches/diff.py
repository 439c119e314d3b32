#!/usr/bin/env python3
"""`links diff` on two versions of a generated catalogue, against loading both in rdflib.

    diff.py HAYPILE [--triples N]

Exits 1 if the diff takes 128 MB or more, is less than ten times as fast, or misses its moves.
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness

TRIPLES_PER_BOOK = 10
MAX_PEAK_MB = 128
MIN_SPEED_RATIO = 10
MIN_F1 = 0.95
TERMS = "http://purl.org/dc/terms/"
LOAD_BOTH = "import sys, rdflib; graphs = [rdflib.Graph().parse(name, format='nt') for name in sys.argv[1:]]"


class Version:
    """Of each hundred books, a revision removes one, edits one and moves `moved`. It also adds some."""

    def __init__(self, books: int, moved: int | None = None) -> None:
        self.books, self.moved = books, moved

    def iri(self, book: int) -> str:
        if self.moved is not None and 2 <= book % 100 < 2 + self.moved:
            return f"https://id.library.test/work/{harness.word(book)}"
        return f"http://library.test/book/{book}"

    def numbers(self) -> list[int]:
        if self.moved is None:
            return list(range(self.books))
        numbers = [book for book in range(self.books + self.books // 100) if book % 100]
        random.Random(1).shuffle(numbers)
        return numbers

    def lines(self, book: int) -> Iterator[str]:
        dice = random.Random(book)

        def words(count: int) -> str:
            return " ".join(
                harness.word(int(harness.COMMON_WORDS ** dice.random()))
                for _ in range(count)
            )

        edit = " (revised)" if self.moved is not None and book % 100 == 1 else ""
        blank = f"_:{'old' if self.moved is None else 'new'}{book}"
        for name, value in [
            ("type", "<http://purl.org/ontology/bibo/Book>"),
            ("title", f'"{words(4)}{edit}"@en'),
            ("abstract", f'"{words(16)}"@en'),
            ("identifier", f'"{dice.randrange(10**12, 10**13)}"'),
            (
                "issued",
                f'"{dice.randrange(1800, 2025)}"^^<http://www.w3.org/2001/XMLSchema#gYear>',
            ),
            (
                "creator",
                f"<http://library.test/person/{dice.randrange(self.books // 4)}>",
            ),
            ("subject", f"<http://library.test/subject/{dice.randrange(2000)}>"),
            ("references", f"<{self.iri(dice.randrange(self.books))}>"),
            ("extent", blank),
        ]:
            yield f"<{self.iri(book)}> <{TERMS}{name}> {value} .\n"
        yield f'{blank} <{TERMS}description> "{dice.randrange(40, 900)} pages" .\n'

    def write(self, path: Path) -> Path:
        with path.open("w") as file:
            for book in self.numbers():
                file.writelines(self.lines(book))
        return path


def moves_f1(output: str, old: Version, new: Version) -> float:
    rows = map(json.loads, output.splitlines())
    found = {(row["from"], row["to"]) for row in rows if row["event"] == "move"}
    truth = {
        (old.iri(book), new.iri(book))
        for book in range(old.books)
        if old.iri(book) != new.iri(book)
    }
    return 2 * len(found & truth) / (len(found) + len(truth))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("haypile")
    parser.add_argument("--triples", type=int, default=1_000_000)
    options = parser.parse_args()
    old, is_met = Version(options.triples // TRIPLES_PER_BOOK), True
    with tempfile.TemporaryDirectory() as scratch:
        before, peer = old.write(Path(scratch, "old.nt")), None
        for moved in (1, 98):
            new = Version(old.books, moved)
            after = new.write(Path(scratch, "new.nt"))
            if peer is None:
                peer = harness.run([sys.executable, "-c", LOAD_BOTH, before, after])
                print(
                    f"rdflib loads both sides: {peer.cpu_s:.1f} s of CPU, {peer.peak_mb:.0f} MB"
                )
            cost = harness.run(
                [options.haypile, "links", "diff", before, after, "--format", "jsonl"]
            )
            ratio, f1 = peer.cpu_s / cost.cpu_s, moves_f1(cost.output, old, new)
            print(
                f"{moved}% moved: {cost.cpu_s:.2f} s of CPU, {cost.peak_mb:.0f} MB",
                end=", ",
            )
            print(f"{ratio:.1f} times as fast, moves F1 {f1:.3f}")
            is_met &= (
                cost.peak_mb < MAX_PEAK_MB and ratio >= MIN_SPEED_RATIO and f1 >= MIN_F1
            )
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
