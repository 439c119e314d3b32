#!/usr/bin/env python3
"""A crawl's CPU time beside wget's, on real manuals served on loopback in several ways.

    benches/crawling.py HAYPILE [--runs 3] [--only NAME] [--through COMMAND]

Both fetch every page. haypile has one page as its example, so it scores and learns as it goes.
The Chinese handbook is short, so it is served twelve times, each with its sentences in another order.

Needs the Debian packages time, wget, openssl, python3.11-doc, postgresql-doc-15 and debian-handbook.
"""

import argparse
import functools
import gzip
import random
import re
import shlex
import ssl
import statistics
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import run
from manuals import CANONICAL, MANUALS, OUTSIDE_LINK, source

HOST = "127.0.4.1"
CHINESE_RUN = re.compile(r"([\u4e00-\u9fff]{4,})")
ENGLISH = ("python", "postgresql", "handbook-en")


@dataclass(frozen=True)
class Way:
    """What is served, and how."""

    manuals: tuple[str, ...]
    example: str
    is_gzipped: bool = True
    scheme: str = "http"


WAYS = {
    "gzip": Way(ENGLISH, "python/library/socket.html"),
    "plain": Way(ENGLISH, "python/library/socket.html", is_gzipped=False),
    "https": Way(ENGLISH, "python/library/socket.html", scheme="https"),
    "chinese": Way(("handbook-zh",) * 12, "handbook-zh/sect.apt-get.html"),
}


@functools.cache
def pages(way: Way) -> dict[str, bytes]:
    """Each page's body by its path. The example gains a link to every page."""
    markups = {}
    for copy, manual in enumerate(way.manuals):
        for file in sorted(MANUALS[manual].rglob("*.html")):
            name = file.relative_to(MANUALS[manual]).as_posix()
            parts = CHINESE_RUN.split(OUTSIDE_LINK.sub("", CANONICAL.sub("", source((manual, name)))))
            parts[1::2] = random.Random(copy).sample(parts[1::2], len(parts) // 2)
            markups[f"/{copy}/{manual}/{name}"] = "".join(parts)
    markups["/all.html"] = "".join(f'<a href="{path}">page</a>' for path in markups)
    markups[f"/0/{way.example}"] += '<a href="/all.html">All pages</a>'
    pack = functools.partial(gzip.compress, compresslevel=5) if way.is_gzipped else bytes
    return {path: pack(markup.encode()) for path, markup in markups.items()}


def serve(way: Way, scratch: Path, served: set[str]) -> str:
    """Starts a server that notes the pages asked for, and gives the example's URL."""
    bodies = pages(way)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        wbufsize = 1 << 20

        def do_GET(self) -> None:
            body = bodies.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            if body:
                served.add(self.path)
            if body and way.is_gzipped:
                self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Stays quiet."""

    server = ThreadingHTTPServer((HOST, 0), Handler)
    if way.scheme == "https":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(scratch / "certificate.pem", scratch / "key.pem")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"{way.scheme}://{HOST}:{server.server_address[1]}/0/{way.example}"


def make_certificate(scratch: Path) -> Path:
    """A certificate for the server, which both crawlers are told to trust."""
    request = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={HOST}
        -addext subjectAltName=IP:{HOST} -addext basicConstraints=critical,CA:FALSE
        -keyout key.pem -out certificate.pem"""
    subprocess.run(request.split(), cwd=scratch, check=True, capture_output=True)
    return scratch / "certificate.pem"


def compare(name: str, haypile: list[str], runs: int, scratch: Path, certificate: Path) -> None:
    """Prints one row of medians."""
    served: set[str] = set()
    start = serve(WAYS[name], scratch, served)
    ours, theirs, peaks = [], [], []
    for _ in range(runs):
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            served.clear()
            options = ["--keep", "all", "--delay-ms", "0", "--host", HOST, "--ca-file", str(certificate)]
            cost = run([*haypile, "crawl", f"{folder}/pile", "--example", start, *options])
            ours.append(cost.cpu_s / len(served) * 1e6)
            peaks.append(cost.peak_mb)
            count = len(served)
            served.clear()
            wget = f"wget -q -r -l 0 --follow-tags=a --compression=gzip -P {folder} --ca-certificate={certificate}"
            # A broken link makes wget exit with 8.
            cost = run(["sh", "-c", '"$@" || [ $? = 8 ]', "sh", *wget.split(), start])
            theirs.append(cost.cpu_s / len(served) * 1e6)
    we, they = statistics.median(ours), statistics.median(theirs)
    print(
        f"{name:8} {count} pages (wget {len(served)})  {we:.0f} µs a page (wget {they:.0f})"
        f"  {we / they:.2f} times  peak {max(peaks):.1f} MB",
        flush=True,
    )


def main() -> None:
    """Runs the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("haypile")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=WAYS)
    parser.add_argument("--through", default="", help="a command to run haypile with, such as a profiler")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        certificate = make_certificate(Path(folder))
        for name in [arguments.only] if arguments.only else WAYS:
            haypile = [*shlex.split(arguments.through), arguments.haypile]
            compare(name, haypile, arguments.runs, Path(folder), certificate)


if __name__ == "__main__":
    main()
