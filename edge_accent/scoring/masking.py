"""Tells where speech hardly stands out from other sound, as a singer's from the band.

The phone network passes over most of a song. What it takes for speech has no quiet moments, or
follows other sound that is as loud.
"""

from collections.abc import Sequence

import numpy as np

from .segments import OWN_FRAMES
from .voice_model import STEPS_PER_FRAME

MAX_MASKED_SHARE = 0.4  # of a voice's speech
HINT = "the speech is buried in music or noise, or is sung"

_QUIET_FRAMES = 3  # of a window, which a lost packet or two may explain
_MIN_ABOVE_FLOOR_DB = 9
_MIN_ABOVE_SOUND_DB = 8


class Masking:
    """Remembers the other sound in a leg's last two blocks."""

    __slots__ = ("_earlier_db", "_last_db")

    def __init__(self) -> None:
        self._earlier_db = self._last_db = 0.0

    def next_limit_db(self, floor_db: float, sound_db: float) -> float:
        """The level under which the next block's speech is masked."""
        recent_db = max(self._earlier_db, self._last_db)
        self._earlier_db, self._last_db = self._last_db, sound_db
        return max(floor_db + _MIN_ABOVE_FLOOR_DB, recent_db + _MIN_ABOVE_SOUND_DB)


def masking_limits_db(
    legs: Sequence[Masking], loudness: np.ndarray, non_speech: np.ndarray
) -> np.ndarray:
    """For each block, from its window's `frame_loudness` and its steps' posteriors."""
    floor = np.partition(loudness, _QUIET_FRAMES, axis=1)[:, _QUIET_FRAMES]
    sound = (non_speech * loudness[:, OWN_FRAMES].repeat(STEPS_PER_FRAME, axis=1)).mean(axis=1)
    levels = (10 * np.log10(np.column_stack((floor, sound)) + 1)).tolist()
    return np.array([leg.next_limit_db(*own) for leg, own in zip(legs, levels, strict=True)])
