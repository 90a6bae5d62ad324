"""Takes a batch of blocks through both networks and the measures, to sums for each segment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..bundle import read_bundle
from .acoustic_model import AcousticModel, FrameOutputs, block_spectra
from .blocks import Block
from .line_quality import GAPS, SOUND, block_faults
from .masking import Masking, masking_limits_db
from .measure_set import MeasureSet
from .phones import NON_SPEECH, SILENCE
from .segments import find_segments, frame_loudness
from .voice_model import VoiceModel


@dataclass
class Analysis:
    outputs: FrameOutputs  # a row for each block
    faults: list[int]  # each block's, from `block_faults`
    gap_log_odds: list[float]  # each block's
    blocks: list[int]  # each segment's
    phones: np.ndarray  # (segments, steps), SILENCE outside the segment
    rows: np.ndarray  # (segments, STATISTICS + the measures' width)


class Analyser:
    def __init__(self, acoustic_model: AcousticModel, measures: MeasureSet, split: bool) -> None:
        """Without `split`, the speech is taken to be one person's, as with a prompt."""
        self._acoustic_model, self._measures, self._split = acoustic_model, measures, split
        self._voice_model = _voice_model()
        borrows_language = split and not acoustic_model.hears_language
        self._language_model = _bundled_acoustic_model() if borrows_language else None

    def analyse(
        self, blocks: Sequence[Block], moments: Sequence[np.ndarray], maskings: Sequence[Masking]
    ) -> Analysis:
        """`moments` and `maskings` are those of each block's leg, and are updated."""
        windows, power = block_spectra(blocks)
        outputs = self._acoustic_model.infer(blocks, moments, (windows, power))
        voices = self._voice_model.infer(windows, power)
        faults = block_faults(voices.faults)
        speech = outputs.speech & (faults == SOUND)[:, None]
        english = self._english(outputs, power)
        loudness = frame_loudness(power)
        limits = masking_limits_db(maskings, loudness, outputs.posteriors[:, :, NON_SPEECH])
        segments = find_segments(speech, loudness, voices.vectors, english, limits, self._split)
        phones = np.where(segments.masks, outputs.phones[segments.blocks], SILENCE)
        rows = segments.statistics
        if len(rows):
            sums = self._measures.sums(outputs.select(segments.blocks, phones))
            rows = np.concatenate((rows, sums), axis=1, dtype=np.float32)
        gaps = voices.faults[:, GAPS].tolist()
        return Analysis(outputs, faults.tolist(), gaps, segments.blocks.tolist(), phones, rows)

    def _english(self, outputs: FrameOutputs, power: np.ndarray) -> np.ndarray:
        if self._language_model and self._language_model.hears_language:
            return self._language_model.english(power)
        if self._split and outputs.english is not None:
            return outputs.english
        return np.ones(outputs.phones.shape, np.float32)


@cache
def _voice_model() -> VoiceModel:
    return VoiceModel()


@cache
def _bundled_acoustic_model() -> AcousticModel:
    """Tells the language for a bundle of format 1, whose own network cannot."""
    return AcousticModel(read_bundle().parts["listener"], with_cepstra=False)
