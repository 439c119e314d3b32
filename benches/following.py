#!/usr/bin/env python3
"""`links follow` on a large dump and on an OAI-PMH repository, against rdflib and Sickle.

    following.py HAYPILE [--triples N] [--records N]

Exits 1 if a pull takes 128 MB or more, or the mirror is not whole.
"""

import argparse
import functools
import json
import sys
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import diff
import harness

MAX_PEAK_MB = 128
PAGE_RECORDS = 500
SICKLE = "import sys, sickle; print(sum(1 for _ in sickle.Sickle(sys.argv[1]).ListRecords(metadataPrefix='oai_dc')))"


class Files(SimpleHTTPRequestHandler):
    """A resumption token names the file of its page."""

    def translate_path(self, path: str) -> str:
        token = parse_qs(urlsplit(path).query).get("resumptionToken", ["0"])[0]
        return super().translate_path(f"/{token}.xml" if path.startswith("/oai") else path)

    def log_message(self, format: str, *args: object) -> None:
        pass


def record(number: int) -> str:
    text = " ".join(harness.word(number * 7 % 9000 + at) for at in range(80))
    fields = {"title": text[:60], "description": text, "creator": text[:12], "identifier": f"http://a.test/{number}"}
    return (
        f"<record><header><identifier>oai:a.test:{number}</identifier><datestamp>2030-01-01</datestamp></header>"
        "<metadata><o:dc xmlns:o='http://www.openarchives.org/OAI/2.0/oai_dc/' xmlns='http://purl.org/dc/elements/1.1/'>"
        + "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
        + "</o:dc></metadata></record>"
    )


def write_repository(folder: Path, records: int) -> None:
    for first in range(0, records, PAGE_RECORDS):
        end = min(first + PAGE_RECORDS, records)
        token = f"<resumptionToken>{end if end < records else ''}</resumptionToken>"
        content = "".join(map(record, range(first, end))) + token
        root = "OAI-PMH xmlns='http://www.openarchives.org/OAI/2.0/'"
        (folder / f"{first}.xml").write_text(f"<{root}><ListRecords>{content}</ListRecords></OAI-PMH>")


def pull(haypile: str, pile: Path, words: list[str], name: str, peer: harness.Cost, triples: int) -> bool:
    pile.mkdir(exist_ok=True)
    (pile / "haypile.toml").write_text("delay_ms = 0\n")
    command: list[str | Path] = [haypile, "links", "follow", pile, "--format", "jsonl"]
    cost = harness.run([*command, *words])
    held = json.loads(harness.run([*command, "--list"]).output)["triples"]
    print(f"{name}: {cost.cpu_s:.1f} s of CPU, {cost.peak_mb:.0f} MB, {json.loads(cost.output)['events']} events;")
    print(f"    the peer takes {peer.cpu_s / cost.cpu_s:.1f} times the CPU, and {peer.peak_mb:.0f} MB", flush=True)
    return cost.peak_mb < MAX_PEAK_MB and bool(held == triples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("haypile")
    parser.add_argument("--triples", type=int, default=1_000_000)
    parser.add_argument("--records", type=int, default=50_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=scratch))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"

        write_repository(folder, options.records)
        peer = harness.run([sys.executable, "-c", SICKLE, f"{root}/oai"])
        words = [f"{root}/oai", "--kind", "oai"]
        verdicts = [pull(options.haypile, folder / "oai-pile", words, "OAI-PMH", peer, 6 * options.records)]

        books = options.triples // diff.TRIPLES_PER_BOOK
        peer = harness.run([sys.executable, "-c", diff.LOAD_BOTH, diff.Version(books).write(folder / "dump.nt")])
        for name, version in [("a dump", diff.Version(books)), ("15% of it moved", diff.Version(books, 15))]:
            version.write(folder / "dump.nt")
            triples = len(version.numbers()) * diff.TRIPLES_PER_BOOK
            verdicts.append(pull(options.haypile, folder / "pile", [f"{root}/dump.nt"], name, peer, triples))
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
