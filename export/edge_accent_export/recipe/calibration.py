"""Fits the bundled model's heads and interval, on speakers that no earlier stage has heard."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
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
from .stages import Stages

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
    level: np.ndarray
    strength: np.ndarray

    def columns(self, names: Sequence[str]) -> np.ndarray:
        return self.features[:, [self.names.tolist().index(name) for name in names]]

    def weights(self) -> np.ndarray:
        """Speakers count about equally, and so do the three groups."""
        _, speaker, trials = np.unique(self.speakers, return_inverse=True, return_counts=True)
        weights = trials[speaker] ** -0.7
        weights *= self.groups @ (1 / (weights @ self.groups))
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


def fit_regressor(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Pipeline:
    # Bounded hidden units level off, rather than extrapolate, on speech unlike the training set.
    penalty = 0.004 * len(inputs) * targets.std()
    network = MLPRegressor(
        hidden_layer_sizes=(8,),
        activation="tanh",
        solver="lbfgs",
        alpha=penalty,
        max_iter=2000,
        tol=1e-4,
        random_state=0,
    )
    pipeline = make_pipeline(StandardScaler(), network)
    return pipeline.fit(inputs, targets, mlpregressor__sample_weight=weights)


def cross_validated(trials: Trials, features: Sequence[str], targets: np.ndarray) -> np.ndarray:
    """Each trial's prediction by a head that did not see its speaker."""
    inputs, weights, predictions = trials.columns(features), trials.weights(), targets.copy()
    for others, own in GroupKFold(5).split(inputs, groups=trials.speakers):
        regressor = fit_regressor(inputs[others], targets[others], weights[others])
        predictions[own] = regressor.predict(inputs[own])
    return predictions


def score_head(trials: Trials, features: Sequence[str]) -> Part:
    unseen = cross_validated(trials, features, trials.level).clip(1, 6)
    spread = fit_spread(unseen, trials.level, trials.speech_s, (1, 2, 3, 4.5), trials.weights())
    regressor = fit_regressor(trials.columns(features), trials.level, trials.weights())
    return head_part(regressor, features, (1, 6), spread)


def strength_head(trials: Trials, features: Sequence[str]) -> Part:
    regressor = fit_regressor(trials.columns(features), trials.strength, trials.weights())
    return head_part(regressor, features, (0, 1))
