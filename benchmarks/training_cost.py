"""The time and memory of `train` at the paper's amount of speech, and at ten times that.

python -m benchmarks.training_cost SPEECHOCEAN_FOLDER SCRATCH_FOLDER [--times 1 10]

As in the paper, there are 1,446 prompted responses with 6.7 hours of speech. Each joins several
of one speaker's sentences. Sentences recur, so this says nothing about accuracy. Needs Linux.
"""

import argparse
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import fmean

import numpy as np
import psutil
import soundfile

from edge_accent import Model
from edge_accent_export.ratings.table import by_participant, read_table

from .rated_corpora import speechocean_table, write_table

RESPONSES, SPEECH_H = 1446, 6.7


def build_table(corpus: Path, scratch: Path, times: int) -> Path:
    sentences = read_table(speechocean_table(corpus, scratch), keep_zero=True).responses
    results = Model().score_files(sentence.audio for sentence in sentences)
    speech_s = {result.source: result.speech_s for result in results}
    people, random = list(by_participant(sentences).items()), np.random.default_rng(0)
    (scratch / "joined").mkdir(exist_ok=True)
    rows, total_s = [], 0.0
    for index in range(RESPONSES * times):
        (name, own), chosen = people[index % len(people)], []
        while not chosen or total_s < (index + 1) * SPEECH_H * 3600 / RESPONSES:
            chosen.append(own[random.integers(len(own))])
            total_s += speech_s[chosen[-1].audio]
        samples = np.concatenate([soundfile.read(s.audio, dtype="int16")[0] for s in chosen])
        soundfile.write(scratch / f"joined/{index}.wav", samples, 8000, "ULAW")
        rating, prompt = fmean(s.rating for s in chosen), " ".join(s.prompt or "" for s in chosen)
        rows.append((f"joined/{index}.wav", rating, name, prompt, "train"))
    header = ("audio", "rating", "participant", "prompt", "split")
    return write_table(scratch / f"joined-{times}.csv", header, rows)


def measure(command: list[str]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds, and the peak MiB of all its processes, shared pages once."""
    before, start, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = (process, *process.children(recursive=True))
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit("training failed")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic() - start, sum(after[:2]) - sum(before[:2]), peak / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10])
    arguments = parser.parse_args()
    print("Targets at 6.7 h: 300 s and 1024 MiB on two cores; at 67 h, no more memory.")
    for times in arguments.times:
        table = build_table(arguments.corpus, arguments.scratch, times)
        options = ["--out", str(arguments.scratch / "joined.accent"), "--jobs", "2", "--keep-zero"]
        wall_s, cpu_s, peak = measure(
            [sys.executable, "-m", "edge_accent", "train", str(table), *options]
        )
        print(
            f"{SPEECH_H * times:g} h: {wall_s:.0f} s, {cpu_s:.0f} CPU s, {peak:.0f} MiB", flush=True
        )


if __name__ == "__main__":
    main()
