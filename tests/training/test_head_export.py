import numpy as np
import pytest

from edge_accent.scoring.heads import Head, half_width
from edge_accent_export.heads import fit_spread, head_part
from edge_accent_export.training.regressors import fit_regressor
from edge_accent_export.training.selection import select_features

NAMES = ["part.a", "part.b", "part.c"]


@pytest.fixture(scope="module")
def curved():
    values = np.random.default_rng(0).normal(size=(6000, 3))
    ratings = 3 + np.abs(values[:, 0]) + 0.3 * values[:, 1]
    return values * [1, 50, 0.01] + [0, -90, 1], ratings


@pytest.mark.parametrize("kind", ["linear", "mlp"])
def test_the_onnx_head_matches_its_scikit_learn_original(curved, kind):
    values, ratings = curved
    regressor = fit_regressor(kind, NAMES, values, ratings, seed=0)
    head = Head(head_part(regressor, NAMES, (3.2, 6)), available=NAMES[::-1])
    expected = regressor.predict(values).clip(3.2, 6)
    np.testing.assert_allclose(head.predict(values[:, ::-1]), expected, atol=1e-3)


def test_only_the_mlp_follows_a_curve(curved):
    linear, mlp = (
        fit_regressor(kind, NAMES, *curved, 0).score(*curved) for kind in ("linear", "mlp")
    )
    assert linear < 0.3 and mlp > 0.75


def test_intervals_cover_nine_in_ten_and_narrow_with_speech():
    random = np.random.default_rng(0)
    scores, speech_s = random.uniform(1, 6, 8000), np.exp(random.uniform(0, 4, 8000))
    errors = random.normal(size=8000) * np.sqrt(0.1 + 1 / speech_s) * scores / 3
    spread = fit_spread(scores[:4000], (scores + errors)[:4000], speech_s[:4000], [1, 6])
    inside = (np.abs(errors) <= half_width(spread, scores, speech_s))[4000:]
    for rows in (speech_s < 3, speech_s > 20, scores < 2, scores > 5):
        assert inside[rows[4000:]].mean() == pytest.approx(0.9, abs=0.04)


def test_selection_keeps_the_families_that_predict():
    random = np.random.default_rng(0)
    names = ["ip.posterior1", "ip.likelihood1", "noise.a", "noise.b", "pace.rate"]
    values = random.normal(size=(4000, 5))
    ratings = values[:, 0] + 0.5 * values[:, 4] + random.normal(size=4000)
    training = np.arange(4000) < 2000
    chosen = select_features(names, values, ratings, training, ~training)
    assert chosen == ["ip.posterior1", "pace.rate"]
