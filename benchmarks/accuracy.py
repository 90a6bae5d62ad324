"""The model card's figures: accuracy, lines, what is not speech, and seconds of speech."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import signal

from edge_accent import Model, Result
from edge_accent.audio.encodings import ALAW, ULAW
from edge_accent.audio.resampling import RATE, to_int16
from edge_accent.scoring.blocks import STEP
from edge_accent.scoring.heads import half_width
from edge_accent_export.recipe.channel_augmentation import recode, through_codec, through_gsm
from edge_accent_export.recipe.non_speech import read_sound

from .archive import PASSAGE, Archive, numbers
from .tables import print_table

FIGURES = ("AUC native", "AUC other", "listener r")
PARTS = ("prompt", "lines", "sounds", "seconds")
RUBRIC = {"native": (1, 1), "other": (2, 2), "south_asian": (3, 6)}
SECONDS = (1, 2, 3, 5, 7, 10, 15, 20)
TEN_CALLS_S = 600  # of an agent's speech
MUFFLING = signal.butter(2, 1000, output="sos", fs=RATE)


def headline(archive: Archive, model: Model, prompted: bool) -> np.ndarray:
    """Returns the scores without a prompt."""
    rows, prompts = [], {"with the prompt": PASSAGE} if prompted else {}
    for name, prompt in (prompts | {"without": None}).items():
        results = [model.score_array(samples, prompt=prompt) for samples in archive.recordings]
        scores, strengths = numbers(results)
        scored = f"{np.isfinite(scores).sum()} of {len(scores)}"
        rows.append([name, *archive.figures(scores, strengths, resamples=1000), scored])
    print_table(["", *FIGURES, "scored"], rows)
    return scores


def rubric(archive: Archive, scores: np.ndarray) -> None:
    rows = []
    for group in RUBRIC:
        own = archive.groups == group
        low, median, high = np.nanquantile(scores[own], (0.1, 0.5, 0.9))
        sexes = [np.nanmean(scores[own & (archive.sexes == sex)]) for sex in ("female", "male")]
        rows.append([group, median, low, high, f"{np.mean(scores[own] >= 3):.1%}", *sexes])
    print_table(["group", "median", "10th", "90th", "3 or more", "women", "men"], rows)
    print(f"\nNative women less men: {archive.native_sex_gap(scores):+.2f}")


def agent_intervals(archive: Archive, model: Model, scores: np.ndarray) -> None:
    """The interval of an agent with ten calls, each of which scores as the reader does."""
    scorer, rows = model.engine().scorer, []
    for group, (lightest, heaviest) in RUBRIC.items():
        own = scores[(archive.groups == group) & np.isfinite(scores)]
        half = half_width(scorer.spread, own, np.array(TEN_CALLS_S))
        low, high = np.clip((own - half, own + half), *scorer.scale)
        reaches = np.mean((low <= heaviest) & (high >= lightest))
        rows.append([group, np.median(high - low), np.mean(high - low), f"{reaches:.0%}"])
    print_table(["after ten calls", "median width", "mean width", "reaches the group"], rows)


def lines(archive: Archive, model: Model, scores: np.ndarray) -> None:
    random = np.random.default_rng(0)

    def noisy(samples: np.ndarray) -> np.ndarray:
        return to_int16(samples + random.normal(0, samples.std() / 10 ** (15 / 20), len(samples)))

    def lossy(samples: np.ndarray) -> np.ndarray:
        packets = samples[: len(samples) // STEP * STEP].reshape(-1, STEP)
        return packets[random.random(len(packets)) >= 0.03].ravel()

    conditions: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "A-law": lambda samples: recode(samples, ALAW),
        "GSM": through_gsm,
        "20 dB less gain": lambda samples: recode(to_int16(samples / 10), ULAW),
        "white noise at 15 dB SNR": lambda samples: recode(noisy(samples), ULAW),
        "3% loss": lossy,
        "MP3 at 8 kbit/s": lambda samples: through_codec(samples, "mp3", 8000),
        "muffled": lambda samples: recode(to_int16(signal.sosfilt(MUFFLING, samples)), ULAW),
    }
    rows = []
    for name, degrade in conditions.items():
        changed = numbers([model.score_array(degrade(each)) for each in archive.recordings])
        moves = changed[0] - scores
        rows.append([name, np.nanmean(abs(moves)), np.nanmean(moves), *archive.figures(*changed)])
        rows[-1].append(np.isnan(moves).sum())
    print_table(["line", "mean absolute change", "mean change", *FIGURES, "unscored"], rows)


def not_speech(archive: Archive, model: Model, scores: np.ndarray, folders: list[Path]) -> None:
    kinds = {
        "byte-swapped speech": [each.byteswap() for each in archive.recordings],
        "A-law read as mu-law": [recode(each, ALAW, ULAW) for each in archive.recordings],
    }
    for folder in folders:
        paths = sorted(p for p in folder.rglob("*") if p.suffix in (".wav", ".ogg", ".mp3"))
        kinds[folder.name] = [to_int16(read_sound(path) * 32768) for path in paths]
    rows, random = [], np.random.default_rng(0)
    for name, sounds in kinds.items():
        results, moves = [model.score_array(sound) for sound in sounds], []
        for samples, score in zip(archive.recordings[::4], scores[::4], strict=True):
            # Whole seconds, so that the speech falls into blocks as it did alone.
            before, after = (
                np.resize(sounds[random.integers(len(sounds))], 30 * RATE) for _ in "ab"
            )
            surrounded = model.score_array(np.concatenate((before, samples, after)))
            moves.append(abs((surrounded.score or np.nan) - score))
        share = sum(r.speech_s for r in results) / sum(r.audio_s for r in results)
        scored = f"{sum(r.score is not None for r in results)} of {len(results)}"
        rows.append([name, scored, f"{share:.2%}", np.nanmean(moves), np.nanmax(moves)])
    print_table(["sound", "scored", "taken for speech", "mean move around speech", "worst"], rows)


def seconds_of_speech(archive: Archive, model: Model, scores: np.ndarray, plot: Path) -> None:
    model.engine().scorer.min_speech_s = 0.5  # to see what a lower minimum would give
    courses = [_course(model, samples) for samples in archive.recordings]
    rows = []
    for seconds in SECONDS:
        reached = [next((r for r in course if r.speech_s >= seconds), None) for course in courses]
        # Slow readers alone reach 20 s, so for the figures the others count as they ended.
        results = [result or course[-1] for result, course in zip(reached, courses, strict=True)]
        low, high = np.array([r.interval if r else (np.nan,) * 2 for r in reached], float).T
        bands = np.array([RUBRIC.get(group, (np.nan,) * 2) for group in archive.groups]).T
        known = np.isfinite(low + bands[0])
        level = ((low <= bands[1]) & (high >= bands[0]))[known].mean()
        final = ((low <= scores) & (scores <= high))[np.isfinite(low)].mean()
        rows.append([seconds, *archive.figures(*numbers(results)), known.sum()])
        rows[-1] += [np.nanmedian(high - low), f"{level:.0%}", f"{final:.0%}"]
    header = ["speech s", *FIGURES, "readers", "median width", "covers level", "covers final score"]
    print_table(header, rows)

    axes = Figure((6, 3.2), layout="constrained").subplots()
    for column, name in enumerate(FIGURES, 1):
        axes.plot(SECONDS, [float(row[column]) for row in rows], "o-", label=name)
    axes.axvline(model.min_speech_s, color="grey", linestyle=":", label="minimum for a score")
    axes.set(xlabel="seconds of speech", xticks=SECONDS, ylim=(0.5, 1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    axes.figure.savefig(plot, dpi=110)


def _course(model: Model, samples: np.ndarray) -> list[Result]:
    stream, results = model.stream("s16le"), []
    for start in range(0, len(samples), RATE):
        stream.feed(samples[start : start + RATE])
        results.append(stream.result())
    return [*results, stream.close()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("sounds", type=Path, nargs="*", help="folders of music or noise")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--plot", type=Path, default=Path("docs/accuracy-by-seconds.png"))
    parser.add_argument("--every", type=int, default=1, help="use one reader in so many")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS, help="further tables")
    options = parser.parse_args()
    archive, model = Archive(options.archive, options.every), Model(options.model)
    print(model.id)
    scores = headline(archive, model, "prompt" in options.only)
    rubric(archive, scores)
    agent_intervals(archive, model, scores)
    if "lines" in options.only:
        lines(archive, model, scores)
    if "sounds" in options.only:
        not_speech(archive, model, scores, options.sounds)
    if "seconds" in options.only:
        seconds_of_speech(archive, model, scores, options.plot)


if __name__ == "__main__":
    main()
