"""Fits the per-phone statistics: a ridge regression on each phone's mean embedding."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import blas, solve

from edge_accent.bundle import Part
from edge_accent.scoring.measures.phone_statistics import RELEVANCE

_ROWS_PER_CHUNK = 512


def phone_means(counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Each phone's mean embedding, from (rows, phones) counts and their sums of embeddings."""
    return sums.sum(axis=0, dtype=np.float64) / (counts.sum(axis=0)[:, None] + 1e-6)


def deviations(counts: np.ndarray, sums: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """(rows, phones, dimensions): how far each phone's shrunk mean lies from `mean`."""
    counts = counts[:, :, None].astype(np.float32)
    return (sums - counts * mean.astype(np.float32)) / (counts + RELEVANCE)


def fit_projection(
    counts: np.ndarray,
    sums: np.ndarray,
    targets: np.ndarray,
    penalty: float,
    weights: np.ndarray | None = None,
    sharing: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """The `mean` and the `projection` that predict (rows, outputs) `targets` up to a constant.

    `penalty` is relative to the features' total variance. `sharing` is the prior variance of a
    direction common to all phones, relative to that of each phone's own.
    """
    rows, phones, dimensions = sums.shape
    weights = np.ones(rows) if weights is None else weights / weights.mean()
    mean = phone_means(counts, sums)
    # Adding a share of the phones' total to each is the same as fitting a common direction.
    mixing = (np.eye(phones) + (np.sqrt(1 + sharing * phones) - 1) / phones).astype(np.float32)

    def chunks() -> Iterator[tuple[slice, np.ndarray]]:
        for start in range(0, rows, _ROWS_PER_CHUNK):
            part = slice(start, start + _ROWS_PER_CHUNK)
            mixed = mixing @ deviations(counts[part], sums[part], mean)
            yield part, mixed.reshape(len(mixed), -1)

    centre = sum(weights[part] @ chunk for part, chunk in chunks()) / rows
    centred = targets - np.average(targets, axis=0, weights=weights)
    gram = np.zeros((phones * dimensions,) * 2, np.float32, order="F")
    moments = np.zeros((len(gram), targets.shape[1]), np.float32)
    for part, chunk in chunks():
        root = np.sqrt(weights[part, None])
        scaled = ((chunk - centre) * root).astype(np.float32)
        gram = blas.ssyrk(1.0, scaled.T, beta=1.0, c=gram, overwrite_c=True)
        moments += scaled.T @ (centred[part] * root).astype(np.float32)
    gram[np.diag_indices_from(gram)] += penalty * np.trace(gram) / rows
    solution = solve(gram, moments, assume_a="pos", overwrite_a=True, check_finite=False)
    return mean, np.einsum("pq,qdo->pdo", mixing, solution.reshape(phones, dimensions, -1))


def phone_statistics_part(
    mean: np.ndarray, projection: np.ndarray, outputs: Sequence[str], aligned: bool = False
) -> Part:
    arrays = {"mean": mean.astype(np.float32), "projection": projection.astype(np.float32)}
    return Part("phone_statistics", {"outputs": list(outputs), "aligned": aligned}, arrays)
