"""Fits the bundled model's measures, on the speakers that the network learnt from."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
from scipy import linalg
from sklearn.linear_model import Ridge
from tqdm import tqdm

from edge_accent.bundle import Part
from edge_accent.scoring.acoustic_model import AcousticModel, FrameOutputs
from edge_accent.scoring.measures.phone_statistics import RELEVANCE, clarity_sums, phone_sums

from ..embedding_gmm import fit_embedding_gmms, whitening
from ..projection import deviations, fit_projection, phone_means, phone_statistics_part
from .accent_labels import NATIVE, OTHER, SOUTH_ASIAN
from .channel_augmentation import FAULTS
from .recordings import over_channels, speaker_recordings
from .stages import Stages

LEVELS = (1, 2, 3, 4, 5, 6)
AXES = ("foreign", "south_asian")
GMM_DIMENSIONS, GMM_COMPONENTS, GMM_STRIDE = 32, 32, 2
_PENALTY, _POOLED_PENALTY = 3, 0.1
_BIAS_PENALTY = 3.0  # a shift that goes by channel or by sex costs so many times an error
_STEPS_PER_KEPT, _STEPS_PER_SAMPLED = 3, 10  # for the GMMs; and of those, for their PCA


@dataclass
class Evidence:
    """The network's outputs for each recording, and for some of their steps of speech."""

    clips: np.ndarray  # (recordings,) the first clip of each
    channels: np.ndarray  # (recordings,) clean, and then the same speech over another
    weights: np.ndarray  # (recordings,)
    axes: np.ndarray  # (recordings, 2)
    counts: np.ndarray  # (recordings, phones)
    sums: np.ndarray  # (recordings, phones, dimensions)
    clarity: np.ndarray  # (recordings, phones)
    embeddings: np.ndarray  # (steps, dimensions)
    phones: np.ndarray  # (steps,)
    step_clips: np.ndarray  # (steps,) the first clip of each step's recording


def gather_evidence(stages: Stages, model: AcousticModel) -> Evidence:
    chosen, axes, rows = stages.english & ~stages.held_out, stages.labels.axes(), []
    others = cycle(("random", "random", *FAULTS))
    recordings = speaker_recordings(stages.speakers, chosen, max_clips=4, max_recordings=2)
    for clips in tqdm(list(recordings), "measures", mininterval=30):
        other = next(others)
        random_channels, faults = (1, []) if other == "random" else (0, [other])
        versions = list(over_channels(stages, model, clips, random_channels, faults))
        if not all(versions):
            continue
        labels = [stages.labels.weight[clips].sum()], [axes[clips].mean(axis=0)]
        for channel, blocks in zip(("clean", other), versions, strict=True):
            outputs = FrameOutputs.joined(list(blocks.values()))
            kept = np.flatnonzero(outputs.speech)[::_STEPS_PER_KEPT]
            by_phone = *phone_sums(outputs), clarity_sums(outputs)
            embeddings = outputs.embedding[0, kept].astype(np.float16)
            by_step = embeddings, outputs.phones[0, kept], np.full(len(kept), clips[0])
            rows.append(([clips[0]], [channel], *labels, *by_phone, *by_step))
    return Evidence(*map(np.concatenate, zip(*rows, strict=True)))


def accent_part(stages: Stages, evidence: Evidence) -> Part:
    """Per-phone statistics that predict the teacher's axes, and the breakdown by sound."""
    weights, strength = evidence.weights, stages.labels.strength[evidence.clips]
    values = deviations(evidence.counts, evidence.sums, phone_means(evidence.counts, evidence.sums))
    nuisances = np.sqrt(_BIAS_PENALTY) * _nuisances(stages, evidence, values)
    _, projection = fit_projection(
        evidence.counts, evidence.sums, evidence.axes, _PENALTY, weights, nuisances=nuisances
    )
    # Measuring from native speakers' mean makes a native sound zero.
    native = _is_native(stages, evidence)
    native_counts = evidence.counts[native].sum(axis=0) + 1e-6
    mean = evidence.sums[native].sum(axis=0) / native_counts[:, None]
    sounds = np.zeros_like(mean)
    for phone, counts in enumerate(evidence.counts.T):
        embeddings = evidence.sums[:, phone] / (counts[:, None] + 1e-6)
        trust = weights / weights.mean() * counts**2 / (counts**2 + RELEVANCE**2)
        ridge = Ridge(np.trace(np.cov(embeddings.T, aweights=trust)))
        sounds[phone] = ridge.fit(embeddings, strength, trust).coef_
    part = phone_statistics_part(mean, np.dstack((projection, sounds)), (*AXES, "sound"))
    part.arrays["clarity"] = evidence.clarity[native].sum(axis=0) / native_counts
    return part


def gmm_parts(stages: Stages, evidence: Evidence) -> dict[str, Part]:
    levels = rubric_levels(stages.labels.groups, stages.labels.level).round()[evidence.step_clips]
    # A level's model would otherwise learn the sex that most of its speakers have.
    female, steps = stages.female[evidence.step_clips], []
    for level in LEVELS:
        sexes = [np.flatnonzero((levels == level) & sex) for sex in (female, ~female)]
        count = min(map(len, sexes))
        steps += [own[np.linspace(0, len(own) - 1, count).astype(int)] for own in sexes]
    kept = np.concatenate(steps)
    frames = evidence.embeddings[kept], evidence.phones[kept], levels[kept]
    shape = GMM_DIMENSIONS, GMM_COMPONENTS, GMM_STRIDE
    return fit_embedding_gmms(*frames, LEVELS, *shape, _gmm_transform(stages, evidence))


def _gmm_transform(stages: Stages, evidence: Evidence) -> np.ndarray:
    """(embedding, GMM_DIMENSIONS). The leading components that neither a fault nor sex moves, and
    the directions of the two axes, which vary too little from step to step to be among them.
    """
    weights = evidence.weights[:, None] / evidence.weights.sum()
    means = evidence.sums.sum(axis=1) / evidence.counts.sum(axis=1)[:, None]
    means = means - (weights * means).sum(axis=0)
    nuisances, unit = _nuisances(stages, evidence, means), np.eye(means.shape[1])
    gram = means.T @ (weights * means)
    gram += (
        _POOLED_PENALTY * gram.diagonal().mean() * unit + _BIAS_PENALTY * nuisances.T @ nuisances
    )
    axes = np.linalg.solve(gram, means.T @ (weights * evidence.axes))

    sample = evidence.embeddings[::_STEPS_PER_SAMPLED].astype(np.float32)
    unmoved = linalg.null_space(nuisances)
    leading = unmoved @ whitening(sample @ unmoved, GMM_DIMENSIONS - len(AXES))
    return np.hstack((leading, axes / (sample @ axes).std(axis=0))).astype(np.float32)


def _nuisances(stages: Stages, evidence: Evidence, values: np.ndarray) -> np.ndarray:
    """What each fault adds to a recording's `values`, and native women's difference from men."""
    changes, channels = values[1::2] - values[::2], evidence.channels[1::2]
    shifts = [changes[channels == fault].mean(axis=0) for fault in FAULTS]
    # Within one corpus, since each has its own share of women.
    corpora = np.array([stages.clips[clip].corpus for clip in evidence.clips])
    native = _is_native(stages, evidence) & (corpora == "common-voice")
    female = stages.female[evidence.clips]
    gap = values[native & female].mean(axis=0) - values[native & ~female].mean(axis=0)
    return np.stack([*shifts, gap])


def _is_native(stages: Stages, evidence: Evidence) -> np.ndarray:
    return stages.labels.groups[evidence.clips, NATIVE] > 0.8


def rubric_levels(groups: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """By the likeliest group: 1 if native, 2 if other, and from 3 to 6 if South Asian."""
    levels = np.empty_like(groups)
    levels[:, NATIVE], levels[:, OTHER], levels[:, SOUTH_ASIAN] = 1, 2, expected.clip(3)
    return levels[np.arange(len(groups)), groups.argmax(axis=1)]
