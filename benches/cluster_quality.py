#!/usr/bin/env python3
"""How well clusters recover the chapters of real manuals, against scikit-learn's TF-IDF and k-means.

    benches/cluster_quality.py HAYPILE [--draws 3]

Each set has the pages of a few chapters, drawn from one manual or from several. The figures are
F-measures; scikit-learn's is the mean of five seeds with ten starts each, on the same main text as far
as simple rules can cut it out. Fails if haypile's mean with k given is below scikit-learn's.

Needs scikit-learn, and the Debian packages that manuals.py names.
"""

import argparse
import html
import json
import random
import re
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import harness
import manuals
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer

GROUPS = [["python"], ["postgresql"], ["handbook-en"], ["handbook-de"], ["handbook-zh"], ["python", "postgresql"]]
FRAME = re.compile(
    r'<(script|style)\b.*?</\1>|<div class="(navheader|navfooter|related)".*?</div>|<ul class="docnav.*?</ul>'
    r'|<div class="mobile-nav">.*?</nav>\s*</div>|<div class="sphinxsidebar".*',
    re.DOTALL,
)
# Words, and overlapping pairs of Chinese characters.
TOKEN = r"(?=(\b[a-zäöüß]{2,}|[\u4e00-\u9fff]{2}))"


def f_measure(subjects: Sequence[int], found: Sequence[int]) -> float:
    """Each subject's F with its best cluster, weighted by its pages."""
    shared, sizes = Counter(zip(subjects, found, strict=True)), Counter(found)
    return sum(
        size * max(2 * shared[subject, cluster] / (size + sizes[cluster]) for cluster in sizes)
        for subject, size in Counter(subjects).items()
    ) / len(subjects)


def measure(haypile: str, web: manuals.Web, chapters: list[manuals.Chapter]) -> list[float]:
    """The peer's F, ours with k given, ours without, and the k that was chosen."""
    subject_of = {page: number for number, chapter in enumerate(chapters) for page in chapter.pages}
    subjects = list(subject_of.values())
    texts = [html.unescape(re.sub(r"<[^>]*>", " ", FRAME.sub(" ", manuals.source(page)))) for page in subject_of]
    vectors = TfidfVectorizer(stop_words="english", sublinear_tf=True, min_df=2, token_pattern=TOKEN).fit_transform(
        texts
    )
    runs = [KMeans(len(chapters), n_init=10, random_state=seed).fit_predict(vectors) for seed in range(5)]
    figures = [statistics.mean(f_measure(subjects, list(found)) for found in runs)]
    with tempfile.TemporaryDirectory() as scratch:
        pile, seeds = Path(scratch, "pile"), Path(scratch, "seeds.txt")
        seeds.write_text("\n".join(map(web.url, subject_of)))
        harness.run([haypile, "crawl", pile, "--seeds", seeds, "--max-depth", "0", "--keep", "all", "--delay-ms", "0"])
        for k in str(len(chapters)), "auto":
            lines = harness.run([haypile, "cluster", pile, "--k", k, "--format", "jsonl"]).output.splitlines()
            found = {row["url"]: row["cluster"] or 0 for row in map(json.loads, lines)}
            figures.append(f_measure(subjects, [found.get(web.url(page), 0) for page in subject_of]))
    return [*figures, max(found.values())]


def main() -> None:
    """Prints a row for each set, and the means."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("haypile")
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    web, rows = manuals.Web(), []
    print(f"{'manuals':18} pages  k  scikit-learn  k given  k chosen")
    for group in GROUPS:
        chapters = [chapter for manual in group for chapter in manuals.chapters(manual)]
        for draw in range(arguments.draws):
            chance = random.Random(f"{group}{draw}")
            drawn = chance.sample(chapters, chance.randint(3, min(12, len(chapters))))
            rows.append(measure(arguments.haypile, web, drawn))
            pages = sum(len(chapter.pages) for chapter in drawn)
            figures = "{:13.3f} {:8.3f} {:9.3f} ({})".format(*rows[-1])
            print(f"{'+'.join(group):18} {pages:5} {len(drawn):2} {figures}")
    peer, given, chosen, _ = map(statistics.mean, zip(*rows, strict=True))
    print(f"{'mean':27} {peer:13.3f} {given:8.3f} {chosen:9.3f}")
    sys.exit(given < peer)


if __name__ == "__main__":
    main()
