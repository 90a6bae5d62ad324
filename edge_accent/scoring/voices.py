"""Groups a leg's clusters into the voices that take part, and finds each one's English."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .blocks import STEPS_PER_SECOND
from .grouping import group_clusters
from .masking import MAX_MASKED_SHARE
from .segments import ENGLISH, LEVEL_DB, MASKED_STEPS, SPOKEN_STEPS, STATISTICS, STEPS, VECTOR
from .voiceprints import Voiceprint, unit

_FAINT_DB = 15  # under the loudest speech: an echo, a neighbour or babble
_LOUDEST_S = 3.0  # the loudest speech is that of so many seconds, so that a cough cannot set it

# A voice's whole speech decides its language, and a part differs from that only on clear evidence:
# its mean log odds times the root of its seconds.
_MIN_ENGLISH_LOG_ODDS = -0.3
CLEAR_EVIDENCE = 1.8
_MAX_EVIDENCE_S = 4  # a cluster gathers what is alike, so further seconds are no further evidence
MIN_OTHER_LANGUAGE_S = 3  # less of it is more likely a stretch of heavily accented English


class Estimate(NamedTuple):
    score: float
    interval: tuple[float, float]
    strength: float


@dataclass(slots=True)
class Voice:
    clusters: np.ndarray  # those that are scored
    totals: np.ndarray
    speech_s: float
    other_language_s: float
    voiceprint: Voiceprint
    level_db: float
    estimate: Estimate | None = None  # of these totals, once the heads have run


def find_voices(rows: np.ndarray, separate: bool = True) -> list[Voice]:
    """From the rows of `Clusters`, in the order first heard. Without `separate`, all are one."""
    if not len(rows):
        return []
    if not separate:
        return [_voice(rows, np.arange(len(rows)), may_be_two=False)]
    seconds = rows[:, STEPS] / STEPS_PER_SECOND
    audible = np.flatnonzero(~_faint(rows[:, LEVEL_DB] / rows[:, STEPS], seconds))
    groups = group_clusters(rows[audible, VECTOR], seconds[audible])
    groups.sort(key=lambda group: group.clusters[0])
    groups = [group for group in groups if not _is_masked(rows[audible[group.clusters]])]
    return [_voice(rows, audible[group.clusters], group.may_be_two) for group in groups]


def is_faint_beside(level_db: float, voices: list[Voice]) -> bool:
    return level_db < max(voice.level_db for voice in voices) - _FAINT_DB


def english_evidence(mean_log_odds: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return mean_log_odds * np.sqrt(np.minimum(steps / STEPS_PER_SECOND, _MAX_EVIDENCE_S))


def _is_masked(rows: np.ndarray) -> bool:
    return bool(rows[:, MASKED_STEPS].sum() > MAX_MASKED_SHARE * rows[:, STEPS].sum())


def _faint(levels: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    order = levels.argsort()[::-1]
    loudest = min(
        seconds[order].cumsum().searchsorted(min(_LOUDEST_S, seconds.sum() / 2)), len(order) - 1
    )
    return levels < levels[order[loudest]] - _FAINT_DB


def _voice(rows: np.ndarray, clusters: np.ndarray, may_be_two: bool) -> Voice:
    own = rows[clusters]
    whole = own[:, :STATISTICS].sum(axis=0)
    evidence = english_evidence(own[:, ENGLISH] / own[:, STEPS], own[:, STEPS])
    mostly_english = whole[ENGLISH] / whole[STEPS] > _MIN_ENGLISH_LOG_ODDS
    english = evidence > (-CLEAR_EVIDENCE if mostly_english else CLEAR_EVIDENCE)
    if mostly_english and own[~english, STEPS].sum() < MIN_OTHER_LANGUAGE_S * STEPS_PER_SECOND:
        english[:] = True
    totals = own[english, STATISTICS:].sum(axis=0, dtype=np.float64)
    english_steps = float(own[english, SPOKEN_STEPS].sum())
    return Voice(
        clusters[english],
        totals,
        speech_s=english_steps / STEPS_PER_SECOND,
        other_language_s=(float(whole[SPOKEN_STEPS]) - english_steps) / STEPS_PER_SECOND,
        voiceprint=Voiceprint(
            unit(whole[VECTOR]), float(whole[STEPS]) / STEPS_PER_SECOND, may_be_two
        ),
        level_db=float(whole[LEVEL_DB] / whole[STEPS]),
    )
