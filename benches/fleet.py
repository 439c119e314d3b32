#!/usr/bin/env python3
"""Four boards against one, where latency is the limit, and what a page costs a fleet of any size.

    benches/fleet.py HAYPILE [--pages N] [--latency-ms N] [--connections N] [--only speed|sizes]

Needs redis-server and redis-cli. Exits with 1 unless four boards are at least 3.5 times as fast as
one, with a harvest rate within 10% of its.
"""

import argparse
import asyncio
import contextlib
import json
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import SUBJECTS, Site, run, subject_word, word

HOSTS = 240
LINKS_PER_PAGE = 20
# Of a page's links: those that stay on its host, that stay on its subject, and whose text names their subject.
SAME_HOST, SAME_SUBJECT, TELLING = 0.5, 0.4, 0.3
EXAMPLES = 5
LEAST_SPEED_UP, MOST_HARVEST_LOSS = 3.5, 0.10


class Web:
    """Pages on several subjects, on many hosts that each answer late. The topic is subject 0."""

    def __init__(self, pages: int) -> None:
        self.rows = max(pages // (HOSTS * SUBJECTS), 1)
        self.latency_s = 0.0
        self.served: list[tuple[float, int]] = []
        self.wanted = 0
        self.is_enough = threading.Event()
        self.roots = []
        loop = asyncio.new_event_loop()
        for number in range(HOSTS):
            server = loop.run_until_complete(asyncio.start_server(self.converse, f"127.0.5.{number + 1}", 0))
            self.roots.append("http://{}:{}".format(*server.sockets[0].getsockname()))
        # Made beforehand, so that serving takes little of the processor.
        self.bodies = [self.markup(page) for page in range(self.rows * HOSTS * SUBJECTS)]
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def url(self, page: int) -> str:
        return f"{self.roots[page // SUBJECTS % HOSTS]}/page/{page}"

    def link(self, page: int, chance: random.Random) -> str:
        host = page // SUBJECTS % HOSTS if chance.random() < SAME_HOST else chance.randrange(HOSTS)
        subject = Site.subject(page) if chance.random() < SAME_SUBJECT else chance.randrange(SUBJECTS)
        target = (chance.randrange(self.rows) * HOSTS + host) * SUBJECTS + subject
        text = subject_word(subject, chance.randrange(30)) if chance.random() < TELLING else word(target % 5000)
        return f'<li><a href="{self.url(target)}">{text}</a>'

    def markup(self, page: int) -> bytes:
        chance = random.Random(-page - 1)
        title, *paragraphs = Site.paragraphs(page)
        text = "".join(f"<p>{paragraph}." for paragraph in paragraphs)
        links = "".join(self.link(page, chance) for _ in range(LINKS_PER_PAGE))
        return f"<!doctype html><html lang=en><title>{title}</title><main>{text}<ul>{links}</ul></main>".encode()

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.closing(writer):
            while True:
                name = (await reader.readuntil(b"\r\n\r\n")).split()[1].removeprefix(b"/page/")
                await asyncio.sleep(self.latency_s)
                status, body = (200, self.bodies[int(name)]) if name.isdigit() else (404, b"")
                head = f"HTTP/1.1 {status} -\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write(head.encode() + body)
                if body:
                    self.served.append((time.monotonic(), int(name)))
                if len(self.served) >= self.wanted:
                    self.is_enough.set()


class Redis:
    """A server on loopback that keeps nothing on disk."""

    def __init__(self) -> None:
        with socket.create_server(("127.0.6.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"redis://127.0.6.1:{port}"
        command = ["redis-server", "--bind", "127.0.6.1", "--port", str(port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        if not any("Ready to accept" in line for line in self.process.stdout or []):
            raise RuntimeError("redis-server did not start")

    def figures(self) -> dict[str, float]:
        info = subprocess.run(["redis-cli", "-u", self.url, "INFO", "all"], capture_output=True, text=True, check=True)
        pairs = (line.partition(":") for line in info.stdout.splitlines())
        counts = ((name, value.removeprefix("calls=").partition(",")[0]) for name, _, value in pairs)
        return {name: float(value) for name, value in counts if value.replace(".", "", 1).isdigit()}

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def await_pages(web: Web, boards: Sequence[subprocess.Popen[bytes]]) -> None:
    while not web.is_enough.wait(1):
        if any(board.poll() is not None for board in boards):
            raise RuntimeError("a board has ended early")


@contextlib.contextmanager
def harvest(haypile: Path, web: Web, pages: int, boards: Sequence[Sequence[str]]) -> Iterator[tuple[list[Path], float]]:
    """Runs a board for each list of options until so many pages are served. Gives the piles and the time."""
    examples = [option for at in range(EXAMPLES) for option in ("--example", web.url(at * 37 * SUBJECTS))]
    with tempfile.TemporaryDirectory() as scratch:
        piles = [Path(scratch, str(number)) for number in range(len(boards))]
        web.served.clear()
        web.wanted, start = pages, time.monotonic()
        web.is_enough.clear()
        running = [
            subprocess.Popen(
                [haypile, "crawl", pile, "--delay-ms", "0", *examples, *options],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            for pile, options in zip(piles, boards, strict=True)
        ]
        try:
            await_pages(web, running)
        finally:
            for board in running:
                board.terminate()
        if any([board.wait() for board in running]):
            raise RuntimeError("a board has failed")
        time.sleep(web.latency_s)
        if len({page for _, page in web.served}) != len(web.served):
            raise RuntimeError("a page was fetched twice")
        yield piles, web.served[pages - 1][0] - start


def fleet(redis: Redis, count: int, options: Sequence[str] = ()) -> list[list[str]]:
    return [["--shard", f"{number + 1}/{count}", "--fleet", redis.url, *options] for number in range(count)]


def compare(haypile: Path, web: Web, pages: int, connections: int) -> bool:
    """Times the first so many pages, and says whether four boards meet both aims."""
    options, results = ["--connections", str(connections)], []
    with contextlib.closing(Redis()) as redis:
        for boards in [[options], fleet(redis, 4, options)]:
            with harvest(haypile, web, pages, boards) as (_, seconds):
                rate = sum(Site.subject(page) == 0 for _, page in web.served[:pages]) / pages
            print(f"{len(boards)} at work: {pages} pages in {seconds:.1f} s, harvest rate {rate:.3f}", flush=True)
            results.append((seconds, rate))
    speed_up, harvest_ratio = results[0][0] / results[1][0], results[1][1] / results[0][1]
    print(f"four boards are {speed_up:.2f} times as fast, at {harvest_ratio:.2f} of the harvest rate")
    return speed_up >= LEAST_SPEED_UP and harvest_ratio >= 1 - MOST_HARVEST_LOSS


def measure_sizes(haypile: Path, web: Web, count: int, seconds: int) -> None:
    """Runs a fleet at a page a second for each board, and prints what a page costs."""
    web.latency_s = 1.0
    with contextlib.closing(Redis()) as redis:
        before = redis.figures()
        with harvest(haypile, web, count * seconds, fleet(redis, count, ["--connections", "1"])) as (piles, took):
            after, pages = redis.figures(), len(web.served)
            states = [json.loads(run([haypile, "status", pile, "--format", "jsonl"]).output) for pile in piles]
            stored = sum(state["stored"] for state in states)
            files = {
                name: sum(path.stat().st_size for pile in piles for path in pile.glob(pattern))
                for name, pattern in [("archive", "archive/*"), ("catalog", "catalog"), ("outbox", "outbox")]
            }

    def spent(*names: str) -> float:
        return sum(after.get(name, 0) - before.get(name, 0) for name in names)

    print(
        f"{count} boards, {pages} pages in {took:.0f} s. For each page: "
        f"{spent('cmdstat_evalsha') / pages:.2f} calls, {spent('cmdstat_xadd') / pages:.2f} stream entries, "
        f"{spent('total_commands_processed') / pages:.1f} commands, "
        f"{spent('total_net_input_bytes', 'total_net_output_bytes') / pages:.0f} bytes to and from the server, "
        f"{spent('used_cpu_user', 'used_cpu_sys') / pages * 1e6:.0f} us of its processor, "
        f"{files['outbox'] / pages:.0f} bytes of outbox, {files['catalog'] / pages:.0f} of catalog. "
        f"For each stored page: {files['archive'] / stored:.0f} bytes of archive. "
        f"For each board: {(after['used_memory_peak'] - before['used_memory']) / count / 1000:.0f} kB on the server.",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("haypile", type=Path)
    parser.add_argument("--pages", type=int, default=6000)
    parser.add_argument("--latency-ms", type=int, default=100)
    parser.add_argument("--connections", type=int, default=4)
    parser.add_argument("--only", choices=["speed", "sizes"])
    arguments = parser.parse_args()
    # The topic has about as many pages as are fetched, so a weaker focus shows.
    web, haypile = Web(arguments.pages * SUBJECTS), arguments.haypile.resolve()
    web.latency_s = arguments.latency_ms / 1000
    is_met = arguments.only == "sizes" or compare(haypile, web, arguments.pages, arguments.connections)
    if arguments.only != "speed":
        for count in (10, 100):
            measure_sizes(haypile, web, count, seconds=90)
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
