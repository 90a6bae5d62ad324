"""Trains on speechocean762's training half at 8 kHz mu-law, and reports on its test half.

python -m benchmarks.speechocean CORPUS_FOLDER SCRATCH_FOLDER [options of `train`]
"""

import argparse
import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import soundfile

from edge_accent import Model
from edge_accent.cli import main as edge_accent
from edge_accent_export.evaluation.statistics import bootstrap, pearson
from edge_accent_export.ratings.table import TEST, by_participant, read_table

from .rated_corpora import kaldi_pairs, speechocean_table

_MARKED_PHONE = re.compile(r"([({\[]?)([A-Z]+)")
_MARKS = {"": 2, "{": 1, "(": 0}  # right, heavily accented, wrong; `[` marks an added phone


def expert_phones(word: dict) -> Iterator[list[tuple[str, int]]]:
    """Each expert's phones of a word, with their scores."""
    for marked in word["phones"]:
        yield [
            (phone, _MARKS[mark]) for mark, phone in _MARKED_PHONE.findall(marked) if mark != "["
        ]


def phone_pairs(model: Model, corpus: Path, audio: Path) -> Iterator[tuple[float, float, str]]:
    """Our score, the experts' mean score and the speaker, for each phone of the test half.

    A phone counts where the dictionary and at least three experts expect it. In a word that the
    aligner skipped, or a response that it refused, phones score 0.
    """
    speakers = kaldi_pairs(corpus / "test" / "utt2spk")
    for name, line in kaldi_pairs(corpus / "test" / "utt2score").items():
        words = json.loads(line)["words"]
        prompt = " ".join(word["text"] for word in words)
        (result,) = model.score_file(audio / f"{name}.wav", prompt=prompt)
        spans = result.words if result.words and len(result.words) == len(words) else None
        for index, word in enumerate(words):
            experts = list(expert_phones(word))
            ours = [(phone, 0.0) for phone, _ in experts[0]]
            if spans and spans[index].start_s is not None:
                ours = [(phone.text, phone.score or 0.0) for phone in spans[index].phones]
            marks: list[list[int]] = [[] for _ in ours]
            for expert in experts:
                matcher = SequenceMatcher(None, [p for p, _ in ours], [p for p, _ in expert])
                for mine, theirs, length in matcher.get_matching_blocks():
                    for step in range(length):
                        marks[mine + step].append(expert[theirs + step][1])
            for (_, score), given in zip(ours, marks, strict=True):
                if len(given) >= 3:
                    yield score, sum(given) / len(given), speakers[name]


def report_long_calls(model: Model, table: Path) -> None:
    """Does a model of single sentences hold up when a speaker's twenty are one call?"""
    test = [r for r in read_table(table, keep_zero=True).responses if r.split == TEST]
    pairs = []
    for own in by_participant(test).values():
        call = np.concatenate([soundfile.read(r.audio, dtype="int16")[0] for r in own])
        pairs.append((model.score_array(call).score, np.mean([r.rating for r in own])))
    scores, ratings = np.array(pairs).T
    print(
        f"\nEach speaker's sentences as one call, without prompts: r {pearson(scores, ratings):.3f}"
        f", score less rating {np.mean(scores - ratings):+.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("scratch", type=Path)
    arguments, options = parser.parse_known_args()
    table = str(speechocean_table(arguments.corpus, arguments.scratch))
    model = str(arguments.scratch / "speechocean762.accent")
    print("With prompts. Targets: r 0.74 per response, 0.86 per participant, 99% scored.")
    if edge_accent(["train", table, "--out", model, "--keep-zero", *options]):
        raise SystemExit(1)
    print("\nThe same model without prompts.")
    edge_accent(["evaluate", table, "--model", model, "--keep-zero", "--no-prompt"])
    report_long_calls(Model(model), Path(table))
    pairs = phone_pairs(Model(model), arguments.corpus, arguments.scratch / "audio")
    ours, experts, speakers = map(np.array, zip(*pairs, strict=True))
    r = bootstrap(lambda rows: pearson(ours[rows], experts[rows]), speakers)
    print(f"\nr per phone, over {len(ours)} phones: {r:.3f}. Kaldi's GOP has 0.45.")


if __name__ == "__main__":
    main()
