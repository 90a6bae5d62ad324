"""How far other voices, other languages and faulty lines move an agent's score.

The calls are simulated from readers that no model was trained on, except where a row says real.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from edge_accent import Model, Result, Status
from edge_accent.audio.resampling import RATE, to_int16
from edge_accent.legs import AgentVoices
from edge_accent.results import Origin
from edge_accent.scoring.blocks import STEP, STEPS_PER_SECOND
from edge_accent.scoring.phones import SILENCE
from edge_accent_export.recipe.channel_augmentation import sent_packets
from edge_accent_export.recipe.corpora import is_reserved, other_languages
from edge_accent_export.recipe.non_speech import read_sound

from .archive import Archive
from .simulated_calls import (
    conversation,
    gain,
    levelled,
    one_after_another,
    speaking,
    step_power,
    telephone,
    with_microphone_of,
)
from .tables import print_table

Row = tuple[str, str]
Tracks = Callable[[int], np.ndarray]  # a reader's number -> a call's tracks, the agent's first


@dataclass
class Trials:
    model: Model
    archive: Archive
    corpora: Path
    agents: np.ndarray  # indices into the archive
    random: np.random.Generator
    songs: Path | None = None

    def __post_init__(self) -> None:
        self.readings = [levelled(recording) for recording in self.archive.recordings]

    def score(self, samples: np.ndarray, loss: float | None = None) -> list[Result]:
        engine = self.model.engine()
        leg = engine.open(Origin("call", loss=loss), timeline=True)
        leg.feed_samples(samples)
        leg.close()
        return engine.drain()

    def other(self, reader: int, seconds: float, same_sex: bool = False) -> np.ndarray:
        """So much speech of another reader."""
        sexes = self.archive.sexes
        chosen = (np.arange(len(sexes)) != reader) & ((sexes == sexes[reader]) | (not same_sex))
        reading = self.readings[self.random.choice(np.flatnonzero(chosen))]
        return np.resize(reading, int(seconds * RATE))

    def dialogue(self, agent: np.ndarray, reader: int, one_microphone: bool = False) -> np.ndarray:
        """The agent speaks 30 to 70% of it, within 6 dB of the caller."""
        share = self.random.uniform(0.3, 0.7)
        caller = self.other(reader, len(agent) / RATE * (1 - share) / share, one_microphone)
        caller = with_microphone_of(caller, agent) if one_microphone else caller
        return conversation(agent, caller * gain(self.random.uniform(-6, 6)), self.random)

    def change(self, tracks_of: Tracks, gains_db: Sequence[float] | None = None) -> str:
        """The mean absolute change from the score of the agent's track alone."""
        changes = []
        for reader in self.agents:
            tracks = tracks_of(reader)
            gains = np.array([gain(db) for db in gains_db]) if gains_db else np.ones(len(tracks))
            alone = max(self.score(telephone(tracks[0])), key=lambda result: result.speech_s)
            results = self.score(telephone(gains @ tracks))
            own = results[int(shared_steps(results, speaking(tracks[:1]))[:, 0].argmax())]
            if alone.score is not None:
                changes.append(np.nan if own.score is None else abs(own.score - alone.score))
        return f"{np.nanmean(changes):.2f} ({np.isnan(changes).sum()} of {len(changes)} unscored)"


def shared_steps(results: Sequence[Result], speakers: np.ndarray) -> np.ndarray:
    """(results, speakers): the steps given to each result while only that speaker spoke."""
    alone = speakers & (speakers.sum(axis=0) == 1)
    given = np.zeros((len(results), speakers.shape[1]), int)
    for row, result in zip(given, results, strict=True):
        steps = result.timeline[: len(row)] < SILENCE
        row[: len(steps)] = steps
    return given @ alone.T


def other_voices(trials: Trials) -> Iterator[Row]:
    def dialogue(reader: int) -> np.ndarray:
        return trials.dialogue(trials.readings[reader], reader)

    def at_equal_level(reader: int) -> np.ndarray:
        agent = trials.readings[reader]
        return conversation(agent, trials.other(reader, len(agent) / RATE), trials.random)

    def neighbour(reader: int) -> np.ndarray:
        agent = at_equal_level(reader)[0]
        return np.array((agent, np.resize(trials.other(reader, 60), len(agent))))

    def one_microphone(reader: int) -> np.ndarray:
        return trials.dialogue(trials.readings[reader], reader, one_microphone=True)

    def transfer(reader: int) -> np.ndarray:
        return one_after_another((trials.other(reader, 20), trials.readings[reader]))[::-1]

    def announcement(reader: int) -> np.ndarray:
        return one_after_another((trials.other(reader, 7), trials.readings[reader]))[::-1]

    yield "Caller's echo at -20 dB", trials.change(at_equal_level, (0, -20))
    yield "Caller's echo at -30 dB", trials.change(at_equal_level, (0, -30))
    yield "A neighbour at -22 dB throughout", trials.change(neighbour, (0, -22))
    yield "Mono, the agent speaking 30 to 70% of it", trials.change(dialogue)
    yield "The same, both of one sex and one microphone", trials.change(one_microphone)
    yield "A transfer", trials.change(transfer)
    yield "An announcement first", trials.change(announcement)


def naming(trials: Trials) -> Iterator[Row]:
    """An agent's three calls share no speech. Every other agent's calls open with one greeting."""
    books = defaultdict(list)
    for path in sorted(trials.corpora.glob("LibriSpeech/dev-other/*/*/*.flac")):
        if int(path.name.split("-")[0]) % 3 == 0:
            books[path.name.split("-")[0]].append(path)
    thirds = [np.array_split(trials.readings[reader], 3) for reader in trials.agents]
    chapters = [
        [
            np.concatenate([levelled(read_sound(p)) for p in part[:4]])
            for part in np.array_split(paths, 3)
        ]
        for paths in books.values()
    ]
    greeting = trials.readings[0][: 6 * RATE]
    for title, agents in ("7 s of the agent", thirds), ("25 s, from several sittings", chapters):
        voices, calls = AgentVoices(), {}
        for number, (reader, parts) in enumerate(zip(trials.agents, agents, strict=False)):
            for call, part in enumerate(parts):
                tracks = trials.dialogue(part, reader)
                if number % 2:
                    tracks = np.pad(tracks, ((0, 0), (len(greeting), 0)))
                    tracks[1, : len(greeting)] = greeting
                results = trials.score(telephone(tracks.sum(axis=0)))
                calls[str(number), call] = results, speaking(tracks)
                voices.add(str(number), call, results, side_known=True)
        purities = []
        for (agent, call), (results, speakers) in calls.items():
            if named := voices.identify(agent, call, results, side_known=True).result:
                steps = shared_steps([named], speakers)[0]
                purities.append(steps[0] / max(steps.sum(), 1))
        right = np.count_nonzero(np.array(purities) >= 0.75)
        shares = f"{right / len(calls):.0%}; {(len(purities) - right) / len(calls):.0%}"
        yield f"Three mono calls with {title}: named rightly; wrongly", f"{shares} of {len(calls)}"


def lone_speakers(trials: Trials) -> Iterator[Row]:
    channels = [soundfile.read(p, dtype="int16")[0] for p in trials.corpora.glob("harper-valley/*")]
    for title, recordings in ("readers", trials.archive.recordings), ("real channels", channels):
        split = sum(len(trials.score(recording)) > 1 for recording in recordings)
        yield f"Lone {title} split in two", f"{split} of {len(recordings)}"


def real_conversations(trials: Trials) -> Iterator[Row]:
    def rightly_given(mix: np.ndarray, speakers: np.ndarray) -> str:
        steps = shared_steps(trials.score(to_int16(mix * 32768)), speakers)
        # Each speaker may claim one voice, and no voice serves both.
        padded = np.vstack((steps, (0, 0)))
        pairs = np.add.outer(padded[:, 0], padded[:, 1]) * (1 - np.eye(len(padded)))
        return f"{pairs.max() / steps.sum():.0%} (voices found: {len(steps)})"

    mix = read_sound(trials.corpora / "two-party" / "sample.wav")
    speakers = defaultdict(lambda: np.zeros(len(mix) // STEP, bool))
    with (trials.corpora / "two-party" / "sample.rttm").open() as lines:
        for fields in csv.reader(lines, delimiter=" "):
            start, length = (round(float(value) * STEPS_PER_SECOND) for value in fields[3:5])
            speakers[fields[7]][start : start + length] = True
    yield (
        "Real: `two-party`, speech given to the right voice",
        rightly_given(mix, np.array([*speakers.values()])),
    )

    sides = [read_sound(path) for path in trials.corpora.glob("harper-valley/*0002f70f*")]
    tracks = np.array([np.pad(side, (0, max(map(len, sides)) - len(side))) for side in sides])
    levels = np.array([np.sqrt(np.quantile(step_power(track), 0.9)) for track in tracks])
    given = rightly_given(tracks.sum(axis=0), speaking(tracks / levels[:, None]))
    yield "Real: the `harper-valley` pair mixed, the same", given


def languages(trials: Trials) -> Iterator[Row]:
    clips, hindi = defaultdict(list), []
    for clip in filter(is_reserved, other_languages(trials.corpora / "common-voice-languages")):
        clips[clip.speaker].append(levelled(read_sound(clip.path)))
        hindi += clips[clip.speaker][-1:] if clip.language == "hi" else []

    def quarter_in_hindi(reader: int) -> np.ndarray:
        english = trials.readings[reader]
        other = np.concatenate([hindi[i] for i in trials.random.permutation(len(hindi))])
        other = with_microphone_of(other[: len(english) // 3], english)
        first, middle, last = one_after_another(
            (english[: len(english) // 2], other, english[len(english) // 2 :])
        )
        return np.array((first + last, middle))

    yield "A quarter of the call in Hindi, by another speaker", trials.change(quarter_in_hindi)
    foreign = [trials.score(telephone(np.concatenate(own))) for own in clips.values()]
    enough = [own for own in foreign if own[0].status is not Status.TOO_LITTLE_SPEECH]
    refused = sum(all(result.score is None for result in own) for own in enough)
    yield "Unheard speakers of Indian languages refused", f"{refused} of {len(enough)}"
    readers = np.flatnonzero(trials.archive.groups == "south_asian")
    scored = sum(trials.score(trials.archive.recordings[r])[0].score is not None for r in readers)
    yield "South Asian readers of English scored", f"{scored} of {len(readers)}"


def singing(trials: Trials) -> Iterator[Row]:
    if trials.songs is None:
        return
    songs = [levelled(read_sound(path)) for path in sorted(trials.songs.iterdir())]
    scored = sum(any(r.score for r in trials.score(telephone(song))) for song in songs)
    yield "Real songs given a score", f"{scored} of {len(songs)}"

    def on_hold(reader: int) -> np.ndarray:
        halves, song = np.array_split(trials.readings[reader], 2), songs[reader % len(songs)]
        first, hold, last = one_after_another((halves[0], song[30 * RATE : 90 * RATE], halves[1]))
        return np.array((first + last, hold))

    yield "A minute of a song in mid-call", trials.change(on_hold)
    extra = sum(len(trials.score(telephone(on_hold(r).sum(axis=0)))) > 1 for r in trials.agents)
    yield "The same: calls with a second voice", f"{extra} of {len(trials.agents)}"


def lines(trials: Trials) -> Iterator[Row]:
    def misled(spoil: Callable[[np.ndarray], np.ndarray], loss: float | None = None) -> str:
        count = 0
        for reader in trials.agents:
            recording = trials.archive.recordings[reader]
            clean, results = trials.score(recording)[0], trials.score(spoil(recording), loss)
            count += any(
                r.score and clean.score and abs(r.score - clean.score) > 0.5 for r in results
            )
        return f"{count} of {len(trials.agents)}"

    def halved(samples: np.ndarray) -> np.ndarray:
        packets = samples[: len(samples) // STEP * STEP].reshape(-1, STEP)
        return packets[trials.random.random(len(packets)) < 0.5].ravel()

    out = "scored and over 0.5 out"
    yield f"16 kHz read as 8: {out}", misled(lambda samples: soxr.resample(samples, RATE, 2 * RATE))
    yield f"8 kHz read as 16: {out}", misled(lambda samples: soxr.resample(samples, 2 * RATE, RATE))
    yield f"Half the RTP packets lost: {out}", misled(halved, loss=0.5)
    yield f"Half lost before the recorder: {out}", misled(halved)


def silence_suppression(trials: Trials) -> Iterator[Row]:
    shifts = []
    for reader in trials.agents:
        samples = trials.archive.recordings[reader]
        sent = sent_packets(samples, quiet_db=25, hangover=3)
        engine = trials.model.engine()
        leg = engine.open(Origin("call"))
        starts = np.flatnonzero(np.diff(sent, prepend=not sent[0]))
        for start, end in zip(starts, [*starts[1:], len(sent)], strict=True):
            if sent[start]:
                leg.feed_samples(samples[start * STEP : end * STEP])
            else:
                leg.pause((end - start) / STEPS_PER_SECOND)
        leg.close()
        scores = engine.drain()[0].score, trials.score(samples)[0].score
        shifts += [] if None in scores else [scores[0] - scores[1]]
    yield "Silence suppression with a 60 ms hangover, mean shift", f"{np.mean(shifts):+.2f}"


CASES = (
    other_voices,
    naming,
    lone_speakers,
    real_conversations,
    languages,
    lines,
    silence_suppression,
    singing,
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.real_calls", description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("corpora", type=Path, help="the recipe's, with two-party and harper-valley")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--songs", type=Path, help="a folder of them, sung in English")
    parser.add_argument("--agents", type=int, default=48, help="half of them South Asian")
    parser.add_argument("--only", nargs="+", choices=[case.__name__ for case in CASES])
    options = parser.parse_args()
    archive, random = Archive(options.archive), np.random.default_rng(0)
    order = 1 + random.permutation(len(archive.groups) - 1)  # the first reader is the greeting
    south_asian = archive.groups[order] == "south_asian"
    halves = (order[chosen][: options.agents // 2] for chosen in (south_asian, ~south_asian))
    agents = np.concatenate([*halves])
    trials = Trials(Model(options.model), archive, options.corpora, agents, random, options.songs)
    chosen_cases = [case for case in CASES if not options.only or case.__name__ in options.only]
    print_table(("Case", trials.model.id), (row for case in chosen_cases for row in case(trials)))


if __name__ == "__main__":
    main()
