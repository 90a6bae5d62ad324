"""Fits the bundled model's listener and measures, on the speakers that the network learnt from."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge
from tqdm import tqdm

from edge_accent.bundle import Part
from edge_accent.scoring import features
from edge_accent.scoring.listener import Heard, Listener
from edge_accent.scoring.measures.class_gmm import class_mask
from edge_accent.scoring.measures.phone_statistics import RELEVANCE, clarity_sums, phone_sums
from edge_accent.scoring.phones import CLASSES, PHONES

from ..gmm import class_gmm_part, train_ubm
from ..projection import fit_projection, phone_statistics_part
from .recordings import speaker_recordings
from .stages import Stages

COMPONENTS = 64
LEVELS = (1, 2, 3, 4, 5, 6)
ACCENT_OUTPUTS = ("foreign", "south_asian", "south_asian_chance")
_PENALTY = 30
_PRIOR_STEPS = 25  # how much typical speech a leg's cepstral normalisation starts from
_FRAMES_PER_UBM = 250_000


@dataclass
class Evidence:
    """What was heard in each recording, and in each of their steps of speech."""

    clips: np.ndarray  # (recordings,) the first clip of each
    targets: np.ndarray  # (recordings, 6): the two axes, the three groups, strength
    counts: np.ndarray  # (recordings, phones)
    sums: np.ndarray  # (recordings, phones, dimensions)
    clarity: np.ndarray  # (recordings, phones)
    cepstra: np.ndarray  # (steps, 65)
    phones: np.ndarray  # (steps,)
    levels: np.ndarray  # (steps,)


def listener_part(stages: Stages) -> Part:
    batch = stages.examples.batch(200, np.random.default_rng(0))
    cepstra = features.cepstra(batch.power)
    speech = cepstra[batch.labels.reshape(*cepstra.shape[:2], -1).argmax(axis=2) < len(PHONES)]
    moments = _PRIOR_STEPS * np.r_[1, speech.mean(axis=0), np.square(speech).mean(axis=0)]
    return Part("listener", arrays={"cepstral_moments": moments}, graph=stages.network)


def gather_evidence(stages: Stages, listener: Listener) -> Evidence:
    labels, rows = stages.labels, []
    targets = np.column_stack((labels.foreign, labels.south_asian, labels.groups, labels.strength))
    recordings = speaker_recordings(stages, listener, stages.english & ~stages.held_out, 4, 3, 0)
    for recording in tqdm(recordings, "measures", mininterval=10):
        heard, clips = Heard.joined(list(recording.blocks.values())), recording.clips
        phones = heard.phones[heard.speech].astype(np.int8)
        level = np.full(len(phones), round(labels.level[clips].mean()), np.int8)
        own = [clips[0]], [targets[clips].mean(axis=0)], *phone_sums(heard), clarity_sums(heard)
        rows.append((*own, heard.cepstra[heard.speech].astype(np.float16), phones, level))
    return Evidence(*map(np.concatenate, zip(*rows, strict=True)))


def accent_part(stages: Stages, evidence: Evidence) -> Part:
    """Per-phone statistics that predict the teacher's labels, and the breakdown by sound."""
    steps = evidence.counts.sum(axis=1)
    weights = stages.labels.groups[evidence.clips] @ (1, 1.5, 2.5) * steps / (steps + 200)
    targets, strength = evidence.targets[:, [0, 1, 4]].clip(-3, 4), evidence.targets[:, -1]
    mean, projection = fit_projection(evidence.counts, evidence.sums, targets, _PENALTY, weights)
    # Measuring from native speakers' mean makes a native sound zero.
    native = evidence.targets[:, 2] > 0.8
    mean = evidence.sums[native].sum(axis=0) / evidence.counts[native].sum(axis=0)[:, None]
    sounds = np.zeros_like(mean)
    for phone, counts in enumerate(evidence.counts.T):
        embeddings = evidence.sums[:, phone] / (counts[:, None] + 1e-6)
        trust = weights * counts**2 / (counts**2 + RELEVANCE**2)
        sounds[phone] = (
            Ridge(np.trace(np.cov(embeddings.T, aweights=trust)))
            .fit(embeddings, strength, trust)
            .coef_
        )
    part = phone_statistics_part(mean, np.dstack((projection, sounds)), (*ACCENT_OUTPUTS, "sound"))
    part.arrays["clarity"] = evidence.clarity[native].sum(0) / evidence.counts[native].sum(0)
    return part


def gmm_parts(evidence: Evidence, components: int = COMPONENTS) -> dict[str, Part]:
    parts = {}
    for name in CLASSES:
        chosen = class_mask(name)[evidence.phones]
        frames, levels = evidence.cepstra[chosen], evidence.levels[chosen]
        sample = [frames[:: -(-len(frames) // _FRAMES_PER_UBM)]]
        ubm = train_ubm(sample.copy, components)
        statistics = [ubm.statistics([frames[levels == level]]) for level in LEVELS]
        parts[name] = class_gmm_part(name, ubm, statistics, LEVELS)
    return parts
