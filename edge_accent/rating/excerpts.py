"""Finds the part of a recording that raters hear, and makes it playable in any browser."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from ..audio.files import RawFormat, Recording, open_recording, open_source
from ..audio.resampling import RATE, Resampler, to_int16
from ..errors import AudioError
from ..results import Origin
from ..scoring.blocks import MARGIN, STEPS_PER_SECOND
from ..scoring.engine import Engine

EXCERPT_S = 20  # about one of the paper's 50-word responses

_STRIDE_S = 2
_PLENTY_OF_SPEECH_S = 10
_SEARCHED_AT_LEAST_S = 90
_OPENING_S = 20  # often a recorded voice or a rehearsed greeting
_OPENING_WEIGHT = 0.6
_PEAK, _MOST_GAIN = 24_000, 16


@dataclass(frozen=True)
class Excerpt:
    path: str  # resolved
    channel: int
    start_s: float
    end_s: float
    score: float  # the machine's; it orders the work and never reaches a rater


def find_excerpts(engine: Engine, path: str, raw: RawFormat) -> dict[int, Excerpt | None]:
    """For each channel that is no copy of the first: its excerpt, if it has enough speech."""
    with open_source(path) as file, open_recording(file, path, raw) as recording:
        searches = [_Search(engine, path) for _ in range(recording.channels)]
        copies = set(range(1, recording.channels))
        for piece in _strides(recording):
            copies = {c for c in copies if np.array_equal(piece[:, c], piece[:, 0])}
            searching = [pair for pair in zip(searches, piece.T, strict=True) if not pair[0].done]
            if not searching:
                break
            for search, samples in searching:
                search.hear(samples, recording.rate)
    scores = {c: search.finish() for c, search in enumerate(searches) if c not in copies}
    resolved = str(Path(path).resolve())
    return {
        c: None if score is None else Excerpt(resolved, c, *searches[c].best_span(), score)
        for c, score in scores.items()
    }


def excerpt_wav(excerpt: Excerpt, raw: RawFormat) -> bytes:
    """The telephone band that the model hears, at an even loudness."""
    kept, position = [np.empty(0, np.int16)], 0
    with open_source(excerpt.path) as file, open_recording(file, excerpt.path, raw) as recording:
        start, end = (round(s * recording.rate) for s in (excerpt.start_s, excerpt.end_s))
        for piece in _strides(recording) if excerpt.channel < recording.channels else ():
            if position + len(piece) > start:
                kept.append(piece[max(start - position, 0) : end - position, excerpt.channel])
            if (position := position + len(piece)) >= end:
                break
    if position <= start:
        raise AudioError("the recording has changed")
    samples = np.concatenate(kept)
    if recording.rate != RATE:
        samples = Resampler(recording.rate).convert(samples, last=True)
    peak = np.abs(samples.astype(float)).max(initial=1)
    wav = io.BytesIO()
    soundfile.write(wav, to_int16(samples * min(_PEAK / peak, _MOST_GAIN)), RATE, format="WAV")
    return wav.getvalue()


def _strides(recording: Recording) -> Iterator[np.ndarray]:
    """Short pieces. As in `score`, a recording that breaks off counts as far as it goes."""
    stride, begun = _STRIDE_S * recording.rate, False
    try:
        for piece in recording.pieces:
            begun = True
            yield from np.split(piece, range(stride, len(piece), stride))
    except AudioError:
        if not begun:
            raise


class _Search:
    """Follows how much speech one channel has had by each moment."""

    def __init__(self, engine: Engine, path: str) -> None:
        self._engine, self._leg = engine, engine.open(Origin(path))
        self._times, self._speech_s = [0.0], [0.0]
        self._most_s = 0.0  # of speech in any stretch as long as an excerpt

    def hear(self, samples: np.ndarray, rate: int) -> None:
        self._leg.feed_samples(samples, rate)
        self._note(math.floor(self._leg.audio_s - MARGIN / RATE))  # the last whole block

    @property
    def done(self) -> bool:
        return self._times[-1] >= _SEARCHED_AT_LEAST_S and self._most_s >= _PLENTY_OF_SPEECH_S

    def finish(self) -> float | None:
        self._leg.close()
        self._note(self._leg.audio_s)
        return self._leg.final.score if self._leg.final else None

    def best_span(self) -> tuple[float, float]:
        length = self._times[-1]
        if length <= 1.5 * EXCERPT_S:
            return 0.0, length
        starts = np.arange(math.floor(length - EXCERPT_S) + 1)
        so_far = np.interp(np.array((starts, starts + EXCERPT_S)), self._times, self._speech_s)
        weights = np.where(starts < _OPENING_S, _OPENING_WEIGHT, 1)
        start = float(np.argmax((so_far[1] - so_far[0]) * weights))
        return start, start + EXCERPT_S

    def _note(self, time_s: float) -> None:
        self._engine.drain()
        if time_s > self._times[-1]:
            self._times.append(time_s)
            self._speech_s.append(self._leg.totals[0] / STEPS_PER_SECOND)
            recent = self._times[-EXCERPT_S - 1 :], self._speech_s[-EXCERPT_S - 1 :]
            gained = self._speech_s[-1] - np.interp(time_s - EXCERPT_S, *recent)
            self._most_s = max(self._most_s, float(gained))
