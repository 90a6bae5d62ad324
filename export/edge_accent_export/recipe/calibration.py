"""Fits the bundled model's heads and interval, on speakers that no earlier stage has heard."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from edge_accent.bundle import Part
from edge_accent.results import Result, Status
from edge_accent.scoring.blocks import STEPS_PER_SECOND
from edge_accent.scoring.listener import Listener
from edge_accent.scoring.prompt.reading import Reading
from edge_accent.scoring.scorer import MeasureSet

from ..heads import fit_spread, head_part
from .recordings import speaker_recordings
from .speakers import speaker_means
from .stages import Stages

SCALE = 1, 6
# Native, other and South Asian: the model is for centres where most agents are from South Asia.
EXPECTED_GROUPS = 0.1, 0.1, 0.8
_MINOR_FEATURE = 0.02
_LINES = 3  # each held-out speaker is heard over this many
_PREFIX_SECONDS = (3, 5, 9, 15, 25)


@dataclass
class Trials:
    """Features of held-out speech: whole recordings and, without a prompt, their beginnings."""

    names: np.ndarray  # (features,)
    features: np.ndarray  # (trials, features)
    speech_s: np.ndarray
    speakers: np.ndarray
    groups: np.ndarray  # (trials, 3)
    expected_level: np.ndarray
    strength: np.ndarray

    @property
    def group(self) -> np.ndarray:
        return self.groups.argmax(axis=1)

    @property
    def level(self) -> np.ndarray:
        """On the rubric: 1, 2, or from 3 to 6."""
        return np.where(self.group == 2, self.expected_level.clip(3), self.group + 1)

    def columns(self, names: Sequence[str]) -> np.ndarray:
        return self.features[:, [self.names.tolist().index(name) for name in names]]

    def weights(self) -> np.ndarray:
        """Speakers count about equally, and so do the three groups."""
        _, speaker, trials = np.unique(self.speakers, return_inverse=True, return_counts=True)
        weights = trials[speaker] ** -0.7
        weights /= np.bincount(self.group, weights)[self.group]
        return weights / weights.mean()


def run_trials(
    stages: Stages, listener: Listener, live: MeasureSet, aligned: MeasureSet | None = None
) -> Trials:
    """With `aligned` measures, only transcribed clips are used, each with its text as a prompt."""
    chosen = stages.english & stages.held_out
    if aligned:
        chosen &= np.array([bool(clip.text) for clip in stages.clips])
    rows, most_clips = [], 6 if aligned else 12  # a prompt has a limit on its words
    for seed in tqdm(range(_LINES), "trials"):
        for recording in speaker_recordings(stages, listener, chosen, most_clips, 2, seed):
            totals = np.cumsum([live.sums(heard)[0] for heard in recording.blocks.values()], axis=0)
            ends = [] if aligned else [s - 1 for s in _PREFIX_SECONDS if s < len(totals) - 1]
            totals = totals[[*ends, -1]]
            features = live.features(totals)
            if aligned:
                reading = Reading(" ".join(stages.clips[c].text or "" for c in recording.clips))
                for index, heard in recording.blocks.items():
                    reading.add(index, heard)
                read = reading.align(Result(event="final", source="", status=Status.OK, model=""))
                if read is None:
                    continue
                features = np.hstack((features, aligned.features(aligned.sums(read))))
            labels = stages.labels.groups, stages.labels.level, stages.labels.strength
            truth = (
                stages.speakers[recording.clips[0]],
                *(v[recording.clips].mean(0) for v in labels),
            )
            seconds = totals[:, 0] / STEPS_PER_SECOND
            rows += [
                (*trial, *truth) for trial in zip(features, seconds, strict=True) if trial[1] > 1
            ]
    names = np.array(live.names + (aligned.names if aligned else []))
    return Trials(names, *map(np.array, zip(*rows, strict=True)))


def fit_regressor(
    inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float
) -> Pipeline:
    # Bounded hidden units level off, rather than extrapolate, on speech unlike the training set.
    network = MLPRegressor(
        hidden_layer_sizes=(12,),
        activation="tanh",
        solver="lbfgs",
        alpha=penalty * len(inputs),
        max_iter=3000,
        random_state=0,
    )
    pipeline = make_pipeline(StandardScaler(), network)
    return pipeline.fit(inputs, targets, mlpregressor__sample_weight=weights)


def fit_score(trials: Trials, features: Sequence[str], rows: np.ndarray | None = None) -> Pipeline:
    """An MLP for the level to expect, from the chosen `rows` of the trials.

    The rubric asks two questions: is the speaker non-native and, if so, do they sound Indian?
    There are too few speakers for an MLP to find that, so it copies two logistic regressions.
    """
    rows = np.arange(len(trials.level)) if rows is None else rows
    inputs, group, level = trials.columns(features)[rows], trials.group[rows], trials.level[rows]
    weights = (trials.weights() * trials.speech_s / (trials.speech_s + 5))[rows]
    priors = weights * np.take(EXPECTED_GROUPS, group)
    standard = StandardScaler().fit_transform(inputs)
    if "pace.clarity" in features:
        clarity = standard[:, features.index("pace.clarity")]
        standard = _without_line_effects(standard, clarity, trials.speakers[rows], weights)
    # Two dozen GMM features would overfit beside the per-phone statistics, so they are held back.
    if any(name.startswith("accent.") for name in features):
        standard *= [1 if name.startswith("accent.") else _MINOR_FEATURE for name in features]
    # A heavy accent is no evidence of an Indian one.
    origin = standard * [name != "accent.foreign" for name in features]

    def chance(x: np.ndarray, among: np.ndarray, outcome: np.ndarray) -> np.ndarray:
        return (
            LogisticRegression().fit(x[among], outcome[among], priors[among]).predict_proba(x)[:, 1]
        )

    non_native = chance(standard, group >= 0, group > 0)
    south_asian = chance(origin, group > 0, group == 2)
    among = group == 2
    heaviness = Ridge(10).fit(standard[among], level[among], weights[among]).predict(standard)
    expected = 1 + non_native * (1 + south_asian * (heaviness.clip(3, 6) - 2))
    return fit_regressor(inputs, expected, np.ones(len(rows)), 1e-4)


def _without_line_effects(
    features: np.ndarray, clarity: np.ndarray, speakers: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Take out what a poor line adds, as seen between recordings of the same speaker.

    The corpora's South Asian speakers have the noisier rooms, so noise would pass for accent.
    """
    columns = np.column_stack((clarity, features))
    within = columns - speaker_means(columns, speakers)[0]
    slopes = LinearRegression().fit(within[:, :1], within[:, 1:], weights).coef_
    return features - clarity[:, None] * slopes.T


def fit_strength(trials: Trials, features: Sequence[str]) -> Pipeline:
    return fit_regressor(trials.columns(features), trials.strength, trials.weights(), 1e-3)


def cross_validated_scores(trials: Trials, features: Sequence[str]) -> np.ndarray:
    """Each trial's score by a head that did not see its speaker."""
    inputs, scores = trials.columns(features), np.empty(len(trials.level))
    for others, own in GroupKFold(5).split(inputs, groups=trials.speakers):
        scores[own] = fit_score(trials, features, others).predict(inputs[own])
    return scores.clip(*SCALE)


def score_head(trials: Trials, features: Sequence[str]) -> Part:
    unseen = cross_validated_scores(trials, features)
    spread = fit_spread(unseen, trials.level, trials.speech_s, (1, 2, 3, 4.5), trials.weights())
    return head_part(fit_score(trials, features), features, SCALE, spread)


def strength_head(trials: Trials, features: Sequence[str]) -> Part:
    return head_part(fit_strength(trials, features), features, (0, 1))
