"""Cuts each block's speech where the voice changes, and leaves out what is faint beside it."""

from dataclasses import dataclass

import numpy as np

from .blocks import BLOCK_STEPS, CONTEXT_STEPS
from .features import BIN_HZ, PRE_EMPHASIS
from .voice_model import BLOCK_FRAMES, DIMENSIONS, STEPS_PER_FRAME, WINDOW_FRAMES

# A segment's statistics, which add up. Level and language are summed over its steps.
VECTOR = slice(0, DIMENSIONS)
# SPOKEN_STEPS also counts the steps that it stands for in blocks that were passed over.
STATISTICS = DIMENSIONS + 5
STEPS, LEVEL_DB, ENGLISH, SPOKEN_STEPS, MASKED_STEPS = range(DIMENSIONS, STATISTICS)

_MIN_STEPS = 4
_FAINT_DB = 18  # under the loudest syllable of the window; a speaker's own seldom fall so far
_SYLLABLE_FRAMES = 3  # either side of a frame
_MIN_SIDE_STEPS = 7
_MIN_CHANGE = 2.0  # see `_changes`

OWN_FRAMES = slice(CONTEXT_STEPS // STEPS_PER_FRAME, -CONTEXT_STEPS // STEPS_PER_FRAME)
_NEIGHBOURS = np.add.outer(
    np.arange(-_SYLLABLE_FRAMES, _SYLLABLE_FRAMES + 1), np.arange(WINDOW_FRAMES)[OWN_FRAMES]
)
_SPECTRA_PER_FRAME = 2 * STEPS_PER_FRAME
# Loudness is taken from the band that every line passes.
_LOUDNESS = np.tile((BIN_HZ >= 300) / PRE_EMPHASIS**2, _SPECTRA_PER_FRAME).astype(np.float32)
_RUNNING_SUM = np.tri(BLOCK_FRAMES, dtype=np.float32)
_STEP_NUMBERS = np.arange(BLOCK_STEPS)


@dataclass
class Segments:
    """In order of time within each block."""

    blocks: np.ndarray  # (segments,) the row of each one's block
    masks: np.ndarray  # (segments, BLOCK_STEPS)
    statistics: np.ndarray  # (segments, STATISTICS)


def frame_loudness(power: np.ndarray) -> np.ndarray:
    """(blocks, WINDOW_FRAMES), from `features.power_spectra`."""
    return power.reshape(len(power), WINDOW_FRAMES, -1) @ _LOUDNESS


def find_segments(
    speech: np.ndarray,
    loudness: np.ndarray,
    vectors: np.ndarray,
    english: np.ndarray,
    masked_under_db: np.ndarray,
    split: bool,
) -> Segments:
    """`speech` and `english` are per step. Without `split`, a block's speech is one segment."""
    masks = speech[:, None]
    if split:
        syllables = loudness[:, _NEIGHBOURS].max(axis=1)
        audible = syllables > loudness.max(axis=1, keepdims=True) * 10 ** (-_FAINT_DB / 10)
        speech = speech & audible.repeat(STEPS_PER_FRAME, axis=1)
        before = _changes(_per_frame(speech), vectors)[:, None] > _STEP_NUMBERS
        masks = np.stack((speech & before, speech & ~before), axis=1)
    steps = masks.sum(axis=2)
    blocks, sides = np.nonzero(steps >= _MIN_STEPS)
    masks, steps = masks[blocks, sides], steps[blocks, sides]
    weights = _per_frame(masks)
    mean_power = (weights * loudness[blocks, OWN_FRAMES]).sum(axis=1) / steps
    level_db = 10 * np.log10(mean_power + 1)
    statistics = np.empty((len(blocks), STATISTICS), np.float32)
    statistics[:, VECTOR] = (weights[:, None] @ vectors[blocks])[:, 0]
    statistics[:, STEPS] = statistics[:, SPOKEN_STEPS] = steps
    statistics[:, LEVEL_DB] = steps * level_db
    statistics[:, MASKED_STEPS] = steps * (level_db < masked_under_db[blocks])
    statistics[:, ENGLISH] = (masks * english[blocks]).sum(axis=1)
    return Segments(blocks, masks, statistics)


def _per_frame(steps: np.ndarray) -> np.ndarray:
    """How many of each frame's steps are true."""
    return np.add(steps[:, 0::2], steps[:, 1::2], dtype=np.float32)


def _changes(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The step of each block at which another voice begins, or 0.

    The evidence for a cut is the cosine distance between its sides, times the root of their
    harmonic size, since the voices of short sides differ by chance.
    """
    before, steps_before = _RUNNING_SUM @ (weights[:, :, None] * vectors), weights.cumsum(axis=1)
    after, steps_after = before[:, -1:] - before, steps_before[:, -1:] - steps_before
    lengths = np.sqrt(np.vecdot(before, before) * np.vecdot(after, after))
    distance = 1 - np.vecdot(before, after) / (lengths + 1e-9)
    evidence = distance * np.sqrt(steps_before * steps_after / (steps_before[:, -1:] + 1))
    evidence[np.minimum(steps_before, steps_after) < _MIN_SIDE_STEPS] = 0
    return np.where(
        evidence.max(axis=1) > _MIN_CHANGE, STEPS_PER_FRAME * (evidence.argmax(axis=1) + 1), 0
    )
