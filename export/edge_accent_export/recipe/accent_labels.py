"""The teacher's accent labels. They are model-labelled: no listener rated these clips.

Two witnesses are added with equal weight. One is a probe on Whisper's encoder, fitted to the
accents that speakers reported. The other needs no labels: the languages that Whisper's detector
half hears in a speaker's English.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold

from .corpora import Clip
from .speakers import speaker_means
from .teacher import LANGUAGE_CODES

GROUPS = ("native", "other", "south_asian")
_SOUTH_ASIAN = np.isin(
    LANGUAGE_CODES,
    ("as", "bn", "gu", "hi", "kn", "ml", "mr", "ne", "pa", "sa", "sd", "si", "ta", "te", "ur"),
)
# The detector often takes native English for these.
_LIKE_ENGLISH = np.isin(LANGUAGE_CODES, ("en", "cy", "haw", "jw", "la", "mi", "nn"))
_PROBE_LAYERS = slice(2, 4)  # of the pooled layers: 10 and 12
_LANGUAGE_DIMENSIONS = 12
_PRIORS = np.array((0.65, 0.23, 0.12))  # assumed shares of the groups in Common Voice
_NATIVE_STRENGTH, _HEAVY_STRENGTH = 0.1, 0.85


@dataclass
class AccentLabels:
    """Per clip, after each speaker's clips were pooled."""

    foreign: np.ndarray  # distance from native speech, in standard deviations of Common Voice
    south_asian: np.ndarray  # South Asian against other non-native, likewise
    groups: np.ndarray  # (clips, 3) probabilities; certain where the speaker reported an accent
    strength: np.ndarray  # `foreign`, from 0 to 1
    level: np.ndarray  # the expected level on the paper's scale
    extras: np.ndarray  # (clips, n): more of what the teacher hears, to give the network breadth
    weight: np.ndarray  # evens out speakers and, in part, groups

    def targets(self) -> np.ndarray:
        """What the network learns to predict; a column's scale is its importance."""
        main = np.column_stack((self.foreign, self.south_asian)).clip(-3, 4)
        return np.column_stack((0.45 * main, 0.8 * self.groups, self.extras))


def teacher_axes(
    clips: Sequence[Clip], speakers: np.ndarray, pooled: np.ndarray, languages: np.ndarray
) -> np.ndarray:
    """(clips, 2): foreign and South Asian, from each clip alone."""
    layers, ordinary = _standard_layers(clips, pooled), _ordinary(clips)
    not_english = logsumexp(languages[:, 1:], axis=1) - languages[:, 0]
    elsewhere = logsumexp(languages[:, ~_SOUTH_ASIAN & ~_LIKE_ENGLISH], axis=1)
    detector = np.column_stack((not_english, logsumexp(languages[:, _SOUTH_ASIAN], 1) - elsewhere))
    # A ridge fit keeps what the encoder can explain, which is less noisy than one short clip.
    detector += Ridge(3000).fit(layers[ordinary], detector[ordinary]).predict(layers)

    reported = np.array([GROUPS.index(c.group) if c.group and c.english else -1 for c in clips])
    weights, logits = speaker_means(languages, speakers)[1] ** -0.7, np.zeros((len(clips), 3))
    for others, own in GroupKFold(4).split(layers, groups=speakers):
        rows = others[reported[others] >= 0]
        probe = LogisticRegression(C=0.005, tol=1e-3, max_iter=300)
        probe.fit(layers[rows], reported[rows], 300 * _balanced(weights[rows], reported[rows]))
        logits[own] = probe.decision_function(layers[own])
    native, other, south_asian = logits.T
    probe_axes = np.column_stack((np.logaddexp(other, south_asian) - native, south_asian - other))
    return _standard(_standard(detector, ordinary) + _standard(probe_axes, ordinary), ordinary)


def label_accents(
    clips: Sequence[Clip], speakers: np.ndarray, pooled: np.ndarray, languages: np.ndarray
) -> AccentLabels:
    layers, ordinary = _standard_layers(clips, pooled), _ordinary(clips)
    english = np.array([clip.english for clip in clips])
    # A speaker's English must not be pooled with their clips in another language.
    speakers = np.char.add(speakers, english.astype(str))
    rated = np.array([clip.expert_accuracy or np.nan for clip in clips])
    expert = Ridge(2000).fit(layers[rated >= 0], rated[rated >= 0]).predict(layers)
    hints = PCA(_LANGUAGE_DIMENSIONS, random_state=0).fit(_centred(languages)[ordinary])
    extras = _standard(np.column_stack((expert, hints.transform(_centred(languages)))), ordinary)
    alone = np.column_stack((teacher_axes(clips, speakers, pooled, languages), extras.clip(-3, 3)))
    means, clip_counts = speaker_means(alone, speakers)
    foreign, south_asian, *_ = pooled_labels = (0.25 * alone + 0.75 * means).T
    extras = pooled_labels[2:].T * np.r_[0.2, [0.12] * _LANGUAGE_DIMENSIONS]

    reported = np.array([GROUPS.index(clip.group) if clip.group else -1 for clip in clips])
    weight = clip_counts**-0.4
    # Fitted within Common Voice: by speechocean762's standard only heavy accents would be "other".
    known, axes = (reported >= 0) & ordinary, np.column_stack((foreign, south_asian))
    weights = _balanced(1 / clip_counts[known], reported[known]) * _PRIORS[reported[known]]
    classifier = LogisticRegression(C=1000).fit(axes[known], reported[known], weights)
    groups = classifier.predict_proba(axes)
    groups[reported >= 0] = np.eye(len(GROUPS))[reported[reported >= 0]]

    native, heavy = np.median(foreign[reported == 0]), np.quantile(foreign[english], 0.97)
    slope = (_HEAVY_STRENGTH - _NATIVE_STRENGTH) / (heavy - native)
    strength = (_NATIVE_STRENGTH + slope * (foreign - native)).clip(0, 1)
    lightest, heaviest = np.quantile(strength[english & (groups[:, 2] > 0.5)], (0.05, 0.98))
    heaviness = np.interp(strength, (lightest, heaviest), (3, 6))
    level = groups[:, 0] + 2 * groups[:, 1] + heaviness * groups[:, 2]
    weight *= (groups @ (1, 1.5, 2.5)) * np.where(english, 1, 0.5)
    return AccentLabels(foreign, south_asian, groups, strength, level, extras, weight)


def _ordinary(clips: Sequence[Clip]) -> np.ndarray:
    """English Common Voice: every accent, on the same kinds of microphone."""
    return np.array([clip.corpus == "common-voice" for clip in clips])


def _standard(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return (values - values[reference].mean(axis=0)) / values[reference].std(axis=0)


def _standard_layers(clips: Sequence[Clip], pooled: np.ndarray) -> np.ndarray:
    return _standard(pooled[:, _PROBE_LAYERS].reshape(len(pooled), -1), _ordinary(clips))


def _centred(logits: np.ndarray) -> np.ndarray:
    return logits - logits.mean(axis=1, keepdims=True)


def _balanced(weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Weights that sum to one in each group."""
    return weights / np.bincount(groups, weights)[groups]
