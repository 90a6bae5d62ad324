"""The shorter recipe: the bundled phone network is trained further, on a selection of clips."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from tqdm import tqdm

from edge_accent import Model
from edge_accent.audio.resampling import RATE
from edge_accent.bundle import read_bundle
from edge_accent.scoring import features
from edge_accent.scoring.blocks import BLOCK, MARGIN, STEP, WINDOW
from edge_accent.scoring.graphs import Graph
from edge_accent.scoring.phones import NON_SPEECH, SILENCE

from . import shards
from .corpora import Clip, list_clips
from .dequantisation import dequantise
from .network import PhoneNetwork
from .optimisation import Schedule
from .stages import Stages

SCHEDULE = Schedule(steps=3000, peak_learning_rate=2e-3)

# Speakers teach more than minutes do, and non-native English is what the corpora lack.
_FAIR_SAMPLE = 6000  # the first of the shuffled clips, whatever their accent
_MIN_SCREENED_SCORE = 2.0  # of other unlabelled clips, by the bundled model
_SCREENED_SAMPLES = 4 * RATE
# The most clips of one speaker, and of one group in one corpus.
_LIMITS = {
    ("common-voice", "native"): (3, 1300),
    ("common-voice", "other"): (12, np.inf),
    ("common-voice", "south_asian"): (12, np.inf),
    ("common-voice-languages", "other"): (1, 800),
    ("common-voice-languages", "south_asian"): (6, np.inf),
    ("librispeech", "native"): (1, 400),
    ("speech-commands", None): (0, 0),
}
_OTHER_LIMITS = 4, np.inf
_NORM_EXAMPLES = 200


class ContinuedStages(Stages):
    @cached_property
    def clips(self) -> list[Clip]:
        listed = list_clips(self.corpora)
        chosen = self.cached("selection", lambda: {"indices": select_clips(listed)})["indices"]
        clips = [listed[index] for index in chosen]
        shards.build(clips, self.cache / "shards", self.teacher, self.jobs, align=False)
        return clips

    def first_network(self) -> PhoneNetwork:
        batch = self.examples.batch(_NORM_EXAMPLES, np.random.default_rng(0))
        return dequantise(_bundled_graph(), torch.from_numpy(batch.inputs))

    def phone_targets(self, frames: np.ndarray) -> np.ndarray:
        """The bundled network's own, on each clip as it was recorded. That spares the aligner."""
        network = Graph(_bundled_graph())
        clips = tqdm(range(len(self.clips)), "phones", mininterval=30)
        return np.concatenate([_posteriors(network, self.audio.clip(index)) for index in clips])


def _bundled_graph() -> bytes:
    return read_bundle().parts["listener"].graph or b""


def _posteriors(network: Graph, samples: np.ndarray) -> np.ndarray:
    padded = np.pad(samples, (MARGIN, MARGIN + -len(samples) % BLOCK))
    windows = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::BLOCK].copy()
    by_block = network(features.network_input(features.power_spectra(windows)))[0]
    posteriors = np.concatenate(by_block)[: len(samples) // STEP]
    posteriors[:, SILENCE] += posteriors[:, NON_SPEECH]
    return posteriors[:, :NON_SPEECH].astype(np.float16)


def select_clips(clips: Sequence[Clip]) -> np.ndarray:
    """The indices of the clips that are worth the teacher's time."""
    model, chosen = Model(), []
    of_speaker, of_group = Counter[str | None](), Counter[tuple[str, str | None]]()
    for index, clip in enumerate(tqdm(clips, "screening", mininterval=30)):
        group = clip.corpus, clip.group
        of_speaker[clip.speaker] += 1
        if group in (("common-voice", None), ("picovoice", None)):
            wanted = index < _FAIR_SAMPLE or _score(model, clip) > _MIN_SCREENED_SCORE
        else:
            speaker_limit, group_limit = _LIMITS.get(group, _OTHER_LIMITS)
            new_speaker = clip.speaker is None or of_speaker[clip.speaker] <= speaker_limit
            wanted = new_speaker and of_group[group] < group_limit
        if wanted:
            chosen.append(index)
            of_group[group] += 1
    return np.array(chosen)


def _score(model: Model, clip: Clip) -> float:
    # Twice over, so that a short clip has enough speech for a score.
    return model.score_array(np.tile(shards.read_telephone(clip)[:_SCREENED_SAMPLES], 2)).score or 0
