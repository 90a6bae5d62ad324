"""Are the phone scores, and the sounds that a report names, real and the speaker's own?

    python -m benchmarks.sounds CORPORA ARCHIVE [--model FILE] [--only readings swaps calls]

Each speaker goes through a results database and the report's own code.
"""

import argparse
import re
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, permutations
from pathlib import Path

import numpy as np

from edge_accent import Model, Result
from edge_accent.audio.encodings import ULAW
from edge_accent.audio.resampling import to_int16
from edge_accent.reports.report import build_report
from edge_accent.results import Span
from edge_accent.scoring.phones import PHONES
from edge_accent.scoring.sounds import FAULTY_BELOW, read_excesses, tally
from edge_accent.store.results import History
from edge_accent.store.rows import Entry
from edge_accent_export.recipe.channel_augmentation import recode
from edge_accent_export.recipe.expert_marks import MarkedSentence, marked_sentences
from edge_accent_export.recipe.non_speech import read_sound

from .archive import PASSAGE, Archive
from .tables import print_table

MIN_TIMES_READ = 3
CALLS = 28  # of about 17 s each
# A word of the passage, and one that the prompt has in its place: the phone said, and that wanted.
SWAPS = {
    "We": ("Vee", "W", "V"),
    "thick": ("tick", "TH", "T"),
    "things": ("sings", "TH", "S"),
    "train": ("drain", "T", "D"),
    "peas": ("bees", "P", "B"),
    "She": ("See", "SH", "S"),
    "red": ("led", "R", "L"),
    "meet": ("mitt", "IY", "IH"),
}

Shown = dict[str, list[str]]  # the phones that the report names for each agent


def shown_sounds(model: Model, results: Iterable[Result]) -> Shown:
    results = list(results)
    prompted = any(result.words for result in results)
    with tempfile.TemporaryDirectory() as folder:
        with History(path := Path(folder, "results.db")) as history:
            history.add_model(model, prompted)
            history.add_entries(Entry(result, prompted=prompted) for result in results)
        return {
            agent.name: [sound.phone for sound in summary.sounds]
            for agent in build_report(path).agents
            for summary in agent.summaries
            if summary.sounds is not None
        }


def marked_phones(
    sentence: MarkedSentence, words: Sequence[Span] | None
) -> Iterator[tuple[str, float, float]]:
    """Each phone, its score (not a number if it got none), and the experts' mean mark."""
    if words and len(words) != len(sentence.words):
        words = None
    for index, experts in enumerate(sentence.words):
        scored = [(phone, np.nan) for phone, _ in experts[0]]
        if words and words[index].start_s is not None:
            scored = [(phone.text, phone.score) for phone in words[index].phones]
        marks = sentence.marks(index, [phone for phone, _ in scored])
        yield from ((*own, m) for own, m in zip(scored, marks, strict=True) if not np.isnan(m))


def expert_faults(sentences: Iterable[MarkedSentence]) -> np.ndarray:
    """(phones,): one speaker's mean faults, where a phone was read often enough."""
    marks = defaultdict(list)
    for sentence in sentences:
        for phone, _, mark in marked_phones(sentence, None):
            marks[phone].append(mark)
    return np.array(
        [1 - np.mean(marks[p]) if len(marks[p]) >= MIN_TIMES_READ else np.nan for p in PHONES]
    )


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    both = np.isfinite(first + second)
    return np.corrcoef(first[both], second[both])[0, 1]


def centred(table: np.ndarray) -> np.ndarray:
    """(speakers, phones), less each speaker's mean and each phone's."""
    for axis in (0, 1) * 5:  # with gaps in the table, removing one mean disturbs the other
        table = table - np.nanmean(table, axis, keepdims=True)
    return table


def with_interval(figure: Callable[[np.ndarray], float], speakers: int) -> str:
    """A figure of some speakers' indices, and its 95% interval from resampling them."""
    draws = np.random.default_rng(0).integers(speakers, size=(300, speakers))
    low, high = np.quantile([figure(draw) for draw in draws], (0.025, 0.975))
    return f"{figure(np.arange(speakers)):.3f} ({low:.3f} to {high:.3f})"


def own_weakness(estimates: np.ndarray, faults: np.ndarray) -> str:
    """Their correlation, once neither says who is worse overall or which phone is harder."""
    ours, theirs = np.where(np.isfinite(estimates + faults), (estimates, faults), np.nan)
    return with_interval(lambda r: correlation(centred(ours[r]), centred(theirs[r])), len(faults))


def against_experts(shown: Shown, speakers: Sequence[str], faults: np.ndarray) -> list[tuple]:
    named = np.array([np.isin(PHONES, shown.get(speaker, ())) for speaker in speakers])
    others = ~named & named.any(axis=1, keepdims=True)

    def mean_of(table: np.ndarray, chosen: np.ndarray) -> str:
        values = np.where(chosen, table, np.nan)
        return with_interval(lambda rows: np.nanmean(values[rows]), len(speakers))

    return [
        ("speakers who are shown a sound", f"{named.any(axis=1).sum()} of {len(speakers)}"),
        ("experts' fault in the sounds shown", mean_of(faults, named)),
        ("the same, less the speaker's and the phone's mean", mean_of(centred(faults), named)),
        ("experts' fault in those speakers' other sounds", mean_of(faults, others)),
    ]


def between_halves(model: Model, by_speaker: dict[str, list[Result]]) -> list[tuple]:
    """How many of the sounds shown from half of the results are shown from the other half too."""
    first, second = (
        shown_sounds(model, (r for own in by_speaker.values() for r in own[half::2]))
        for half in (0, 1)
    )
    speakers = [speaker for speaker in first if speaker in second]

    def repeated(pairs: Iterable[tuple[str, str]]) -> str:
        found = [phone in second[other] for one, other in pairs for phone in first[one]]
        return f"{np.mean(found):.0%} of {len(found)}"

    return [
        ("shown again from the speaker's other half", repeated((s, s) for s in speakers)),
        ("shown again from another speaker's half", repeated(permutations(speakers, 2))),
    ]


def speechocean(corpora: Path) -> dict[str, list[MarkedSentence]]:
    by_speaker = defaultdict(list)
    for sentence in marked_sentences(corpora / "speechocean762", "test"):
        by_speaker[sentence.speaker].append(sentence)
    return by_speaker


def readings(model: Model, corpora: Path, archive: Archive) -> None:
    sentences = speechocean(corpora)
    results = {
        speaker: [
            replace(model.score_array(recode(s.samples(), ULAW), prompt=s.text), agent=speaker)
            for s in own
        ]
        for speaker, own in sentences.items()
    }
    pairs = []
    for speaker, own in sentences.items():
        marked = map(marked_phones, own, (result.words for result in results[speaker]), strict=True)
        pairs.append(np.array([(score, mark) for _, score, mark in chain.from_iterable(marked)]))
    faults = np.array([expert_faults(own) for own in sentences.values()])
    ranked = [read_excesses(tally(r.words or ()) for r in own) for own in results.values()]
    excesses = np.array([[own[p][1] if p in own else np.nan for p in PHONES] for own in ranked])

    def per_phone(rows: np.ndarray, unscored: float = np.nan) -> float:
        scores, marks = np.concatenate([pairs[row] for row in rows]).T
        return correlation(np.nan_to_num(scores, nan=unscored), marks)

    scored, count = np.isfinite(np.concatenate(pairs)[:, 0]), len(sentences)
    shown = shown_sounds(model, (result for own in results.values() for result in own))
    rows = [
        ("phones scored", f"{scored.mean():.1%} of {len(scored)}"),
        ("r per phone", with_interval(per_phone, count)),
        ("the same, with 0 for those unscored", with_interval(lambda r: per_phone(r, 0), count)),
        ("r for a speaker's own weakness", own_weakness(excesses, faults)),
        *against_experts(shown, list(sentences), faults),
        *between_halves(model, results),
    ]
    print_table(["speechocean762's test half, read aloud", ""], rows)


def swaps(model: Model, corpora: Path, archive: Archive) -> None:
    """The archive's readers say the passage, but the prompt asks for a different sound."""
    changed = re.sub(r"\w+", lambda word: SWAPS.get(word[0], (word[0],))[0], PASSAGE)
    planted = {word: (said, wanted) for word, said, wanted in SWAPS.values()}
    rows, by_swap = [], defaultdict(list)
    for group in "native", "south_asian":
        readers = np.flatnonzero(archive.groups == group)[:35]
        swapped, rest, results = [], [], []
        for reader in readers:
            result = model.score_array(archive.recordings[reader], prompt=changed)
            for word in result.words or ():
                said, wanted = planted.get(word.text, (None, None))
                for phone in word.phones:
                    faulty = phone.score < FAULTY_BELOW
                    if phone.text == wanted:
                        swapped.append((faulty, phone.heard == said))
                        by_swap[f"{said} for {wanted}"].append(faulty)
                    else:
                        rest.append(faulty)
            kept = tuple(word for word in result.words or () if word.text not in planted)
            results.append(replace(result, words=kept, agent=f"reader {reader}"))
        shown = shown_sounds(model, results)
        commonest = Counter(phone for own in shown.values() for phone in own).most_common(6)
        shares = (f"{share:.1%}" for share in (*np.mean(swapped, axis=0), np.mean(rest)))
        named = f"{sum(map(bool, shown.values()))} of {len(readers)}"
        rows.append([group, *shares, named, ", ".join(f"{p} {n}" for p, n in commonest)])
    header = "readers", "swaps faulty", "heard rightly", "other phones faulty", "shown a sound"
    print_table([*header, "commonest"], rows)
    print_table(
        ["said", "faulty"], ((swap, f"{np.mean(own):.0%}") for swap, own in by_swap.items())
    )


def calls(model: Model, corpora: Path, archive: Archive) -> None:
    """Without prompts, and with the corpus's other speakers as each one's colleagues."""
    by_reader = defaultdict(list)
    for folder in sorted(corpora.glob("LibriSpeech/*-clean/*/")):
        audio = np.concatenate([read_sound(path) for path in sorted(folder.rglob("*.flac"))])
        for call in np.array_split(to_int16(32768 * audio), CALLS):
            result = model.score_array(recode(call, ULAW))
            by_reader[folder.name].append(replace(result, agent=folder.name))
    print_table([f"LibriSpeech, {CALLS} calls a reader", ""], between_halves(model, by_reader))

    sentences = speechocean(corpora)
    joined = (
        np.concatenate([sentence.samples() for sentence in own]) for own in sentences.values()
    )
    found = [model.score_array(recode(samples, ULAW)).sounds or {} for samples in joined]
    distances = np.array([[own.get(phone, np.nan) for phone in PHONES] for own in found])
    faults = np.array([expert_faults(own) for own in sentences.values()])
    print(f"\nr with the experts for a speaker's own weakness: {own_weakness(distances, faults)}")


def main() -> None:
    parts = {part.__name__: part for part in (readings, swaps, calls)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Mean of empty slice")  # phones that nobody said
    model = Model(arguments.model)
    print(model.id)
    for name in arguments.only:
        parts[name](model, arguments.corpora, Archive(arguments.archive))


if __name__ == "__main__":
    main()
