"""Which sounds to practise, and how. docs/reports.md holds the evidence for what is shown."""

from dataclasses import dataclass

import numpy as np

from ..scoring.phones import PHONES
from .levels import student_t

MOST_SHOWN = 3
FEWEST_CALLS = 3
SMALLEST_DISTANCE = 0.2


@dataclass(frozen=True)
class Sound:
    symbol: str  # in the International Phonetic Alphabet
    words: str
    advice: str


_PUFF = "At the start of a word, let out a puff of air that would move a sheet of paper."
_RIDGE = "Touch the tongue tip to the ridge just behind the top teeth, without curling it back"

# The model hears that a sound differs, not how. Each line describes the native sound, against
# the way in which Indian English most often differs from it.
SOUNDS = {
    "V": Sound("v", "very, invoice, have", "Rest the top teeth on the lower lip and let it buzz."),
    "W": Sound("w", "wait, one, away", "Round both lips, and keep the teeth off the lower lip."),
    "T": Sound("t", "time, ticket, return", f"{_RIDGE}; add a puff of air to start a word."),
    "D": Sound("d", "day, order, need", f"{_RIDGE}."),
    "P": Sound("p", "pay, pin, report", _PUFF),
    "K": Sound("k", "call, card, account", _PUFF),
}


def stand_outs(sums: np.ndarray) -> list[tuple[Sound, float]] | None:
    """The sounds that are furthest from native speakers', and their distances.

    `sums` is `Calls.sounds`. None means that there are too few calls to say.
    """
    counts, totals, squares = sums
    if counts.max() < FEWEST_CALLS:
        return None
    calls = np.maximum(counts, 2)
    means = totals / calls
    errors = np.sqrt(np.maximum(squares / calls - means**2, 0) / (calls - 1))
    surely = np.where(counts >= FEWEST_CALLS, means - student_t(0.90, calls - 1) * errors, 0)
    clear = [i for i in np.argsort(-surely) if surely[i] > SMALLEST_DISTANCE]
    return [(SOUNDS[PHONES[i]], float(means[i])) for i in clear if PHONES[i] in SOUNDS][:MOST_SHOWN]
