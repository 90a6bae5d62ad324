"""Fits the heads and the interval to trials of held-out speakers.

Each family of features, such as the GMMs', gives its own linear estimate of the teacher's two
axes, and the estimates are averaged. The rubric then asks three questions of the axes: is the
speaker non-native; do they sound South Asian; if so, how heavily?
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import StratifiedGroupKFold

from edge_accent.bundle import Part
from edge_accent.scoring.graphs import Graph

from ..heads import fit_spread, graph_head_part
from ..onnx_builder import GraphBuilder
from .accent_labels import NATIVE, SOUTH_ASIAN
from .speakers import speaker_means
from .trials import Trials

SCALE = 1, 6
SOUTH_ASIAN_LEVELS = 3, 6
# Native, other and South Asian: the model is for centres where most agents are from South Asia.
EXPECTED_GROUPS = 0.1, 0.1, 0.8
SPREAD_KNOTS = 1, 2, 3, 4.5
FOLDS = 5
_PENALTY = 0.01  # per trial, on standardised features
_CHANNEL_PENALTY = 3.0  # a change that the channel makes costs so many times an error
_BIAS_PENALTY = 100.0  # likewise for a shift that is common to a kind of channel, or to a sex

Families = Sequence[Sequence[str]]


def feature_names(families: Families) -> list[str]:
    return list(dict.fromkeys(name for family in families for name in family))


@dataclass
class Affine:
    weights: np.ndarray  # (inputs, outputs)
    bias: np.ndarray  # (outputs,)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return values @ self.weights + self.bias

    def then(self, weights: np.ndarray, bias: np.ndarray) -> Affine:
        return Affine(self.weights @ weights, self.bias @ weights + bias)


@dataclass
class ScoreModel:
    """Features -> the level to expect.

    `answers` gives a South Asian's level, and the logits of non-native and, among those, of South
    Asian. Two more may ask in the other order: South Asian and, among the rest, non-native. The
    orders are then averaged. The second finds a light South Asian accent, but only an encoder tells
    that from a native one well enough.
    """

    answers: Affine

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return Graph(self.graph())(features.astype(np.float32))[0]

    def graph(self) -> bytes:
        graph = GraphBuilder(["legs", len(self.answers.weights)])
        add, one = graph.add, np.float32(1)
        answers = add("Gemm", graph.input, self.answers.weights, self.answers.bias)
        columns = range(len(self.answers.bias))
        level, *logits = (add("Gather", answers, np.int64(i), axis=1) for i in columns)
        level = add("Clip", level, *np.float32(SOUTH_ASIAN_LEVELS))
        non_native, south_asian, *origin_first = (add("Sigmoid", logit) for logit in logits)

        def mixed(chance: str, if_so: str, if_not: str | np.float32) -> str:
            return add("Add", if_not, add("Mul", chance, add("Sub", if_so, if_not)))

        score = mixed(non_native, mixed(south_asian, level, np.float32(2)), one)
        if origin_first:
            south_asian, non_native = origin_first
            other_order = mixed(south_asian, level, add("Add", one, non_native))
            score = add("Div", add("Add", score, other_order), np.float32(2))
        return graph.serialise({score: ["legs"]})


def fit_linear(trials: Trials, families: Families, targets: np.ndarray) -> Affine:
    """The mean of each family's ridge regression on (trials, outputs) `targets`.

    The corpora's South Asian speakers have the poorer microphones and are mostly men, and both
    would pass for accent. So three things are penalised besides errors: what a channel changes in
    the same speech, the mean shift on each kind of channel, and errors that go by sex.
    """
    names, weights = feature_names(families), _trust(trials)
    mean_target = np.average(targets, axis=0, weights=weights)
    kinds = np.unique(trials.channels)
    matrix = np.zeros((len(names), targets.shape[1]))
    for family in families:
        inputs = trials.columns(family)
        deviation = inputs.std(axis=0) + 1e-9
        inputs = (inputs - np.average(inputs, axis=0, weights=weights)) / deviation
        by_channel = inputs - speaker_means(inputs, trials.excerpts)[0]
        shifts = [by_channel[trials.channels == kind].mean(axis=0) for kind in kinds]
        design = np.vstack((inputs, by_channel, shifts, _native_sex_gap(trials, inputs)))
        no_change = np.zeros((len(by_channel) + len(shifts), targets.shape[1]))
        wanted = np.vstack((targets - mean_target, no_change, _native_sex_gap(trials, targets)))
        of_biases = np.full(len(shifts) + 1, _BIAS_PENALTY * weights.sum())
        importance = np.concatenate((weights, _CHANNEL_PENALTY * weights, of_biases))
        ridge = Ridge(_PENALTY * weights.sum(), fit_intercept=False).fit(design, wanted, importance)
        rows = [names.index(name) for name in family]
        matrix[rows] += np.atleast_2d(ridge.coef_).T / deviation[:, None] / len(families)
    centre = np.average(trials.columns(names), axis=0, weights=weights)
    return Affine(matrix, mean_target - centre @ matrix)


def fit_score(trials: Trials, families: Families, both_orders: bool = False) -> ScoreModel:
    to_axes = fit_linear(trials, families, trials.axes)
    axes, group = to_axes(trials.columns(feature_names(families))), trials.group
    weights = _trust(trials) * np.take(EXPECTED_GROUPS, group)
    foreign, south_asian, everyone = group != NATIVE, group == SOUTH_ASIAN, group >= NATIVE

    def non_native(rows: np.ndarray) -> tuple[np.ndarray, float]:
        logit = LogisticRegression().fit(axes[rows], foreign[rows], weights[rows])
        return logit.coef_[0], logit.intercept_.item()

    def origin(rows: np.ndarray, columns: list[int]) -> tuple[np.ndarray, float]:
        return _origin_logit(trials.subset(rows), axes[rows], weights[rows], columns)

    rows = south_asian
    level = LinearRegression().fit(axes[rows], trials.level[rows], weights[rows])
    # Among non-native speakers, a heavy accent is no evidence of an Indian one.
    answers = [(level.coef_, level.intercept_), non_native(everyone), origin(foreign, [1])]
    if both_orders:
        answers += [origin(everyone, [0, 1]), non_native(~south_asian)]
    slopes, intercepts = zip(*answers, strict=True)
    return ScoreModel(to_axes.then(np.column_stack(slopes), np.array(intercepts)))


def _origin_logit(
    trials: Trials, estimates: np.ndarray, weights: np.ndarray, columns: list[int]
) -> tuple[np.ndarray, float]:
    """The slopes and intercept of South Asian, on some `columns` of the estimated axes.

    Trials are far shorter than calls, and their noise would flatten the slopes. So these are
    fitted on the teacher's axes, and the estimates are stretched back to those.
    """
    logit = LogisticRegression().fit(trials.axes[:, columns], trials.group == SOUTH_ASIAN, weights)
    slopes, intercept = np.zeros(estimates.shape[1]), logit.intercept_.item()
    for column, slope in zip(columns, logit.coef_[0], strict=True):
        line = LinearRegression().fit(
            trials.axes[:, [column]], estimates[:, column], _trust(trials)
        )
        slopes[column] = slope / line.coef_.item()
        intercept -= slopes[column] * line.intercept_
    return slopes, intercept


def fit_strength(trials: Trials, families: Families) -> Affine:
    shrunk = fit_linear(trials, families, trials.strength[:, None])
    estimates = shrunk(trials.columns(feature_names(families)))
    line = LinearRegression().fit(estimates, trials.strength, _trust(trials))
    return shrunk.then(line.coef_[:, None], np.array([line.intercept_]))


def cross_validated_scores(
    trials: Trials, families: Families, both_orders: bool = False
) -> np.ndarray:
    """Each trial's score by a head that did not see its speaker."""
    inputs, scores = trials.columns(feature_names(families)), np.empty(len(trials.speech_s))
    for others, own in StratifiedGroupKFold(FOLDS).split(inputs, trials.group, trials.speakers):
        scores[own] = fit_score(trials.subset(others), families, both_orders)(inputs[own])
    return scores


def score_head(trials: Trials, families: Families, both_orders: bool = False) -> Part:
    unseen = cross_validated_scores(trials, families, both_orders)
    spread = fit_spread(unseen, trials.level, trials.speech_s, SPREAD_KNOTS, trials.weights())
    graph = fit_score(trials, families, both_orders).graph()
    return graph_head_part(graph, feature_names(families), SCALE, spread)


def strength_head(trials: Trials, families: Families) -> Part:
    line, names = fit_strength(trials, families), feature_names(families)
    graph = GraphBuilder(["legs", len(names)])
    strength = graph.add("Gemm", graph.input, line.weights, line.bias)
    return graph_head_part(graph.serialise({strength: ["legs", 1]}), names, (0, 1))


def _trust(trials: Trials) -> np.ndarray:
    return trials.weights() * trials.speech_s / (trials.speech_s + 5)


def _native_sex_gap(trials: Trials, values: np.ndarray) -> np.ndarray:
    native, weights = trials.group == NATIVE, _trust(trials)
    if len(set(trials.female[native])) < 2:
        return np.zeros(values.shape[1])
    women, men = (
        np.average(values, axis=0, weights=weights * (native & sex))
        for sex in (trials.female, ~trials.female)
    )
    return women - men
