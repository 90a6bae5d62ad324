"""Chooses a head's features and its kind on the development set, then fits it to both sets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_accent.bundle import Part

from ..evaluation.statistics import pearson
from ..heads import fit_spread, head_part
from .cross_fitting import ALL_FOLDS, CrossFit
from .options import REGRESSORS, Options
from .regressors import fit_regressor

# The share by which a family must lower the development error to earn its time on every call.
_LEAST_GAIN = 0.002
_SELECTION_PENALTY = 30.0


@dataclass
class Choice:
    features: list[str]
    regressor: str
    development_r: dict[str, float]  # by kind of regressor


def choose_head(fit: CrossFit, view: bool, usable: np.ndarray, options: Options) -> Choice:
    names = fit.candidates(view)
    usable = usable & np.isfinite(fit.trial.columns(names)).all(axis=1)
    training, development = usable & ~fit.development, usable & fit.development
    names = select_features(names, fit.trial.columns(names), fit.ratings, training, development)
    values, truths = fit.trial.columns(names), fit.ratings[development]
    errors, correlations = {}, {}
    for kind in REGRESSORS:
        regressor = fit_regressor(kind, values[training], fit.ratings[training], options.seed)
        scores = regressor.predict(values[development]).clip(fit.ratings.min(), fit.ratings.max())
        errors[kind], correlations[kind] = (
            np.square(scores - truths).mean(),
            pearson(scores, truths),
        )
    return Choice(names, options.regressor or min(errors, key=errors.__getitem__), correlations)


def select_features(
    names: Sequence[str],
    values: np.ndarray,
    ratings: np.ndarray,
    training: np.ndarray,
    development: np.ndarray,
) -> list[str]:
    """Drop the most harmful family of features, again and again, judged by linear regression.

    A family is a measure's features, a GMM's posteriors and its raw likelihoods counting as two.
    Deciding about single features would fit the noise of a development set of the usual size.
    """
    families = defaultdict(list)
    for column, name in enumerate(names):
        part, _, feature = name.partition(".")
        families[part, feature.startswith("likelihood") and feature[-1].isdigit()].append(column)
    scaled = (values - values[training].mean(axis=0)) / (values[training].std(axis=0) + 1e-9)
    centred = ratings - ratings[training].mean()
    gram = scaled[training].T @ scaled[training] + _SELECTION_PENALTY * np.eye(len(names))
    moments, unseen = scaled[training].T @ centred[training], scaled[development]

    def error(kept: list[list[int]]) -> float:
        columns = np.concatenate(kept)
        weights = np.linalg.solve(gram[np.ix_(columns, columns)], moments[columns])
        return np.square(unseen[:, columns] @ weights - centred[development]).mean()

    kept = list(families.values())
    while len(kept) > 1:
        fewer = min(([own for own in kept if own is not out] for out in kept), key=error)
        if error(fewer) > error(kept) * (1 + _LEAST_GAIN):
            break
        kept = fewer
    return [names[column] for column in sorted(np.concatenate(kept))]


def fit_head(
    fit: CrossFit, choice: Choice, usable: np.ndarray, scale: tuple[float, float], seed: int
) -> Part:
    """The interval comes from the errors of heads that were fitted without each fold."""
    values = fit.final.columns(choice.features)
    usable = usable & np.isfinite(values).all(axis=1)
    held_out = []
    for fold in sorted(ALL_FOLDS):
        others = usable & (fit.folds != fold)
        regressor = fit_regressor(choice.regressor, values[others], fit.ratings[others], seed)
        for features in (fit.final, fit.excerpts):
            columns = features.columns(choice.features)
            rows = usable & (fit.folds == fold) & np.isfinite(columns).all(axis=1)
            if rows.any():
                scores = regressor.predict(columns[rows]).clip(*scale)
                held_out.append((scores, fit.ratings[rows], features.speech_s[rows]))
    scores, truths, speech_s = map(np.concatenate, zip(*held_out, strict=True))
    spread = fit_spread(scores, truths, speech_s, spread_knots(scores))
    regressor = fit_regressor(choice.regressor, values[usable], fit.ratings[usable], seed)
    return head_part(regressor, choice.features, scale, spread)


def spread_knots(scores: np.ndarray) -> list[float]:
    """The width may vary along the scale only where there are errors enough to show it."""
    shares = [0.5] if len(scores) < 200 else [0.05, 0.5, 0.95]
    return np.unique(np.quantile(scores, shares)).tolist()
