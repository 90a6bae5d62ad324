"""Blocks in, and out what was heard at each 20 ms step: the stage that all measures share."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ..bundle import Part
from . import features
from .blocks import BLOCK, BLOCK_STEPS, MARGIN, Block
from .graphs import Graph
from .phones import NON_SPEECH, PHONES, SILENCE

# Stray steps of music pass for speech, so a block is also judged as a whole.
_FEWEST_SPEECH_STEPS = 4
_MAX_NON_SPEECH_PER_SPEECH = 0.07  # 98% of real speech stays under this


@dataclass
class FrameOutputs:
    """Rows of steps. A row is one block or, once a prompt is aligned, a whole recording."""

    samples: np.ndarray  # (rows, steps * STEP) int16
    posteriors: np.ndarray  # (rows, steps, LABEL_COUNT)
    embedding: np.ndarray  # (rows, steps, dimensions), the network's last hidden layer
    cepstra: np.ndarray  # (rows, steps, 65), normalised; no columns if the model has no GMM
    phones: np.ndarray  # (rows, steps), indices into PHONES; SILENCE where nothing is scored
    words: np.ndarray | None = None  # (rows, steps), the prompt's word or -1; None if unaligned
    english: np.ndarray | None = None  # (rows, steps) log odds, from a network that tells them

    @cached_property
    def speech(self) -> np.ndarray:
        """(rows, steps): which steps are scored."""
        return self.phones < SILENCE

    @cached_property
    def shares(self) -> np.ndarray:
        """(rows, steps, phones): how far each scored step belongs to each phone."""
        if self.words is not None:
            return (self.phones[:, :, None] == np.arange(len(PHONES))).astype(np.float32)
        return self.posteriors[:, :, :SILENCE] * self.speech[:, :, None]

    def row(self, index: int) -> FrameOutputs:
        """A copy of one unaligned row, which does not keep the rest of its batch alive."""
        return FrameOutputs(
            *(getattr(self, name)[index, None].copy() for name in _UNALIGNED_FIELDS)
        )

    def select(self, rows: np.ndarray, phones: np.ndarray) -> FrameOutputs:
        """Some unaligned rows, which may repeat, with only the steps that `phones` scores."""
        arrays = self.samples, self.posteriors, self.embedding, self.cepstra
        if not np.array_equal(rows, np.arange(len(self.phones))):
            arrays = (
                self.samples[rows],
                self.posteriors[rows],
                self.embedding[rows],
                self.cepstra[rows],
            )
        return FrameOutputs(*arrays, phones)

    @staticmethod
    def joined(rows: Sequence[FrameOutputs]) -> FrameOutputs:
        """Single unaligned rows, one after the other, as one long row."""
        columns = ([getattr(row, name) for row in rows] for name in _UNALIGNED_FIELDS)
        return FrameOutputs(*(np.concatenate(column, axis=1) for column in columns))


_UNALIGNED_FIELDS = [field.name for field in fields(FrameOutputs) if field.default is not None]


class AcousticModel:
    """The front end and the phone network."""

    def __init__(self, part: Part, with_cepstra: bool = True) -> None:
        self.network = Graph(part.graph)
        self.hears_language = self.network.outputs > 2
        self._prior_moments = part.arrays["cepstral_moments"]
        self._with_cepstra = with_cepstra

    def new_moments(self) -> np.ndarray:
        """A leg's count, sums and sums of squares of cepstra, primed with typical speech."""
        return self._prior_moments.astype(np.float64)

    def infer(
        self,
        blocks: Sequence[Block],
        moments: Sequence[np.ndarray],
        spectra: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> FrameOutputs:
        """`moments` has each block's leg's moments, which are updated. Legs may mix and repeat.

        `spectra` is `block_spectra(blocks)`, for a caller that needs it too.
        """
        windows, power = spectra or block_spectra(blocks)
        posteriors, embedding, *english = self.network(features.network_input(power))
        phones = scored_phones(posteriors, np.array([block.steps for block in blocks]))
        cepstra = embedding[:, :, :0]
        if self._with_cepstra:
            cepstra = _normalise(features.cepstra(power), phones < SILENCE, moments)
        samples = windows[:, MARGIN : MARGIN + BLOCK]
        outputs = FrameOutputs(samples, posteriors, embedding, cepstra, phones)
        outputs.english = english[0] if english else None
        return outputs

    def english(self, power: np.ndarray) -> np.ndarray:
        return self.network(features.network_input(power))[2]


def block_spectra(blocks: Sequence[Block]) -> tuple[np.ndarray, np.ndarray]:
    """The blocks' windows as one array, and their power spectra."""
    windows = np.array([block.window for block in blocks])
    return windows, features.power_spectra(windows)


def scored_phones(
    posteriors: np.ndarray, steps: np.ndarray, max_non_speech: float = _MAX_NON_SPEECH_PER_SPEECH
) -> np.ndarray:
    non_speech = posteriors[:, :, NON_SPEECH]
    speech = posteriors[:, :, SILENCE] + non_speech < 0.5
    speech &= np.arange(BLOCK_STEPS) < steps[:, None]
    count = speech.sum(axis=1)
    convincing = non_speech.sum(axis=1) <= max_non_speech * count
    speech &= (convincing & (count >= _FEWEST_SPEECH_STEPS))[:, None]
    return np.where(speech, posteriors[:, :, :SILENCE].argmax(axis=2), SILENCE)


def _normalise(cepstra: np.ndarray, speech: np.ndarray, legs: Sequence[np.ndarray]) -> np.ndarray:
    """By the mean and variance of the leg's speech up to the end of each block."""
    weights = speech[:, None, :].astype(np.float32)
    sums = (weights.sum(axis=2, keepdims=True), weights @ cepstra, weights @ np.square(cepstra))
    running = np.concatenate(sums, axis=2, dtype=np.float64)
    for block, leg in zip(running, legs, strict=True):
        leg += block[0]
        block[0] = leg
    averages = running[:, :, 1:] / running[:, :, :1]
    mean, square = averages[..., : cepstra.shape[2]], averages[..., cepstra.shape[2] :]
    normalised = cepstra - mean.astype(np.float32)
    normalised /= np.sqrt(square - mean * mean + 1e-6).astype(np.float32)
    return normalised
