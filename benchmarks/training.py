"""Time and memory of `sitesieve train` on generated corpora: training.py [SITES...]."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

CATEGORIES = 39
VOCABULARY = 500_000
TOPIC_WORDS = 3_000
PAGE_WORDS = 1_200
MISLABELLED = 0.15


def write_corpus(file, sites):
    """Pages of about 9 KB. Words follow Zipf's law, and each page mixes two topics into them."""
    rng = np.random.default_rng(0)
    letters = rng.integers(ord("a"), ord("z") + 1, (VOCABULARY, 10), np.uint8)
    lengths = np.clip(2 + np.log(np.arange(1, VOCABULARY + 1)) * 0.7, 2, 10).astype(int)
    words = np.array([row[:n].tobytes().decode() for row, n in zip(letters, lengths, strict=True)])
    topics = rng.integers(1_000, 60_000, (CATEGORIES, TOPIC_WORDS))

    def zipf(size, count):
        return (size ** rng.random(count)).astype(int) - 1

    with file.open("w") as out:
        for site in range(sites):
            own, other = rng.integers(CATEGORIES, size=2)
            parts = (
                zipf(VOCABULARY, PAGE_WORDS),
                topics[own, zipf(TOPIC_WORDS, rng.integers(120))],
                topics[other, zipf(TOPIC_WORDS, rng.integers(40))],
            )
            page = words[rng.permutation(np.concatenate(parts))].tolist()
            row = {
                "host": f"site{site}.test",
                "category": f"c{rng.integers(CATEGORIES) if rng.random() < MISLABELLED else own}",
                "title": " ".join(page[:8]),
                "description": " ".join(page[8:30]),
                "text": " ".join(page[30:]),
            }
            print(json.dumps(row), file=out)


def measure(corpus, out):
    """Wall seconds, CPU seconds, and the peak memory of the command with its workers."""
    command = [Path(sys.executable).with_name("sitesieve"), "train", corpus, "--out", out]
    start, before, peak = time.monotonic(), children_cpu(), 0
    with psutil.Popen([*command, "--jobs", "2", "--json"], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                # Proportional size counts the matrix that the workers share only once.
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            time.sleep(0.25)
    if process.returncode:
        sys.exit("training failed")
    return time.monotonic() - start, children_cpu() - before, peak


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(sizes):
    for sites in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_corpus(corpus := Path(folder, "corpus.jsonl"), sites)
            wall, cpu, peak = measure(corpus, Path(folder, "model"))
        print(f"{sites} sites: {wall:.0f} s, {cpu:.0f} s of CPU, {peak / 1e9:.2f} GB", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [8_000, 80_000])
