"""The two kinds of head, as scikit-learn models that skl2onnx can export."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

_RIDGE_PENALTIES = np.geomspace(1, 3000, 8)
_NETWORKS = 3
_HIDDEN_UNITS = 8
_WEIGHT_DECAY = 20.0
_ITERATIONS = 120


def fit_regressor(kind: str, features: np.ndarray, ratings: np.ndarray, seed: int) -> Pipeline:
    """`kind` is `linear` or `mlp`."""
    scaler = StandardScaler().fit(features)
    scaled = scaler.transform(features)
    if kind == "mlp":
        return make_pipeline(scaler, _fit_mlp(scaled, ratings, seed))
    penalty = RidgeCV(_RIDGE_PENALTIES).fit(scaled, ratings).alpha_
    return make_pipeline(scaler, Ridge(penalty).fit(scaled, ratings))


def _fit_mlp(features: np.ndarray, ratings: np.ndarray, seed: int) -> MLPRegressor:
    """A few small networks side by side as one, whose mean is steadier than any of them."""
    centre, spread = ratings.mean(), ratings.std() or 1.0
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        networks = [
            MLPRegressor(
                hidden_layer_sizes=[_HIDDEN_UNITS],
                activation="tanh",
                solver="lbfgs",
                alpha=_WEIGHT_DECAY,
                max_iter=_ITERATIONS,
                random_state=seed + index,
            ).fit(features, (ratings - centre) / spread)
            for index in range(_NETWORKS)
        ]
    hidden, output = zip(*(network.coefs_ for network in networks), strict=True)
    hidden_bias, output_bias = zip(*(network.intercepts_ for network in networks), strict=True)
    joined = networks[0].set_params(hidden_layer_sizes=[_NETWORKS * _HIDDEN_UNITS])
    joined.coefs_ = [np.hstack(hidden), np.vstack(output) * spread / _NETWORKS]
    joined.intercepts_ = [np.hstack(hidden_bias), np.mean(output_bias, axis=0) * spread + centre]
    return joined
