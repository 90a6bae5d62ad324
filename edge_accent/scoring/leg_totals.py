"""All that a leg keeps of what it has heard. Its size does not grow with the call."""

import numpy as np

from .analysis import Analysis
from .blocks import BLOCK_STEPS, STEPS_PER_SECOND
from .clusters import Clusters, Membership
from .phones import SILENCE
from .sampling import Sampler
from .segments import LEVEL_DB, SPOKEN_STEPS, STATISTICS, STEPS, VECTOR
from .voices import Voice, find_voices, is_faint_beside

# Grouping costs far more than a segment does. Between groupings, updates give each segment to the
# nearest voice. Finals never rest on that.
_REGROUP_SHARE = 0.25
_MAX_REGROUP_STEPS = 6 * STEPS_PER_SECOND
_SAMPLE_EVERY_STEPS = 4 * STEPS_PER_SECOND


class LegTotals:
    def __init__(self, width: int, separate: bool, sampler: Sampler | None, timeline: bool) -> None:
        self.sampler = sampler
        self._clusters, self._separate = Clusters(width), separate
        self._timeline: list[tuple[Membership, int, np.ndarray]] | None = [] if timeline else None
        self._voices: list[Voice] | None = None
        self._steps = self._stale_at = self._sampled_at = 0

    @property
    def heard_s(self) -> float:
        """Of all that passed for speech, whether or not it belongs to a voice."""
        return self._steps / STEPS_PER_SECOND

    def add(self, block: int, weight: int, analysis: Analysis, segment: int) -> None:
        """Add a segment of the leg's second `block`, which stands for `weight` blocks."""
        row, phones = analysis.rows[segment], analysis.phones[segment]
        # The measures are not weighted: a few seconds that count many times make a noisy score.
        row[SPOKEN_STEPS] *= weight
        cluster = self._clusters.add(block, row)
        self._steps += int(row[STEPS])
        self._update_voices(row)
        if self._timeline is not None:
            self._timeline.append((Membership(cluster), block, phones.astype(np.int8)))
            self._clusters.memberships.append(self._timeline[-1][0])
        if self.sampler:
            outputs, own = analysis.outputs, analysis.blocks[segment]
            held = self.sampler.hold(
                cluster, outputs.samples[own], outputs.phones[own], phones < SILENCE
            )
            self._clusters.memberships.append(held)
            if self._steps >= self._sampled_at + _SAMPLE_EVERY_STEPS:
                self.sample(ended=False)

    def sample(self, ended: bool) -> None:
        """Hand the large model whatever pieces are due."""
        if self.sampler:
            self._sampled_at = self._steps
            self.sampler.cut_pieces(self.voices(), ended)
            of_timeline = [membership for membership, _, _ in self._timeline or ()]
            self._clusters.memberships = of_timeline + self.sampler.memberships

    def voices(self) -> list[Voice]:
        self._voices = find_voices(self._clusters.rows, self._separate)
        self._stale_at = self._steps + min(int(_REGROUP_SHARE * self._steps), _MAX_REGROUP_STEPS)
        return self._voices

    def recent_voices(self) -> list[Voice]:
        """Cheaper than `voices`, and right but for the last few seconds."""
        return self.voices() if self._voices is None else self._voices

    def timeline(self, voice: Voice | None) -> np.ndarray | None:
        """The voice's phone at each step of the leg, if the leg was opened to keep them."""
        if self._timeline is None:
            return None
        blocks = self._timeline[-1][1] + 1 if self._timeline else 1
        steps = np.full((blocks, BLOCK_STEPS), SILENCE, np.int8)
        clusters = set(voice.clusters.tolist()) if voice else set()
        for membership, block, phones in self._timeline:
            if membership.cluster in clusters:
                np.minimum(steps[block], phones, out=steps[block])
        return steps.ravel()

    def _update_voices(self, row: np.ndarray) -> None:
        voices = self._voices
        if not voices or self._steps >= self._stale_at:
            self._voices = None
        elif not is_faint_beside(row[LEVEL_DB] / row[STEPS], voices):
            nearest = voices[0]
            if len(voices) > 1:
                nearest = max(voices, key=lambda voice: voice.voiceprint.direction @ row[VECTOR])
            if nearest.speech_s > nearest.other_language_s:
                nearest.totals += row[STATISTICS:]
                nearest.speech_s += float(row[SPOKEN_STEPS]) / STEPS_PER_SECOND
                nearest.estimate = None
