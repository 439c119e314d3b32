#!/usr/bin/env python3
"""Counts the instructions that an ARM build runs for each page of a crawl, under qemu.

    benches/instructions.py HAYPILE --example URL [--qemu "qemu-arm-static -cpu arm1176"] [--pages 10 40]

The crawl is run to two lengths, and the difference leaves start-up out. The kernel's work is not
counted. Serve the pages from loopback: qemu's trace slows the crawl a thousandfold. Needs awk.
"""

import argparse
import shlex
import subprocess
import tempfile
from urllib.parse import urlsplit

# qemu lists each block's instructions when it translates the block, and names it each time it runs.
COUNTER = r"""
/^Trace/ { if (length_now) { lengths[$3] = length_now; length_now = 0 } total += lengths[$3]; next }
/^IN:/ { length_now = 0 }
/^0x/ { length_now++ }
END { printf "%.0f\n", total }
"""


def instructions(qemu: list[str], haypile: str, example: str, hosts: list[str], pages: int) -> int:
    """The instructions of one whole crawl."""
    with tempfile.TemporaryDirectory() as scratch:
        crawl = [haypile, "crawl", f"{scratch}/pile", "--example", example, "--keep", "all", "--delay-ms", "0"]
        crawl += ["--max-pages", str(pages), "--timeout-s", "600", *(f"--host={host}" for host in hosts)]
        traced = [*qemu, "-d", "in_asm,exec,nochain", "-D", "/dev/stdout", *crawl]
        with subprocess.Popen(traced, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as crawler:
            counted = subprocess.run(["awk", COUNTER], stdin=crawler.stdout, capture_output=True, check=True)
        if crawler.returncode != 0:
            raise RuntimeError(f"{crawl} failed")
        return int(counted.stdout)


def main() -> None:
    """Runs the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("haypile")
    parser.add_argument("--example", required=True)
    parser.add_argument("--host", action="append", help="a host to keep to (the example's)")
    parser.add_argument("--qemu", default="qemu-arm-static -cpu arm1176")
    parser.add_argument("--pages", type=int, nargs=2, default=[10, 40])
    given = parser.parse_args()
    hosts = given.host or [urlsplit(given.example).netloc]
    few, many = (instructions(shlex.split(given.qemu), given.haypile, given.example, hosts, n) for n in given.pages)
    print(f"{(many - few) / (given.pages[1] - given.pages[0]) / 1e6:.1f} million instructions a page")


if __name__ == "__main__":
    main()
