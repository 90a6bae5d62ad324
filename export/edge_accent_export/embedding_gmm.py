"""The paper's GMMs for the four phoneme classes, on a network's embedding in place of cepstra."""

import math
from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA

from edge_accent.bundle import Part
from edge_accent.scoring.measures.class_gmm import class_mask
from edge_accent.scoring.phones import CLASSES

from .gmm import train_ubm
from .gmm_graph import class_gmm_part

MAX_UBM_FRAMES = 150_000


def whitening(embeddings: np.ndarray, dimensions: int) -> np.ndarray:
    """(inputs, dimensions): the matrix that takes frames to their leading PCA components, each of
    unit variance. The mean stays in, since a GMM has means of its own.
    """
    analysis = PCA(dimensions, svd_solver="covariance_eigh").fit(embeddings)
    return analysis.components_.T / np.sqrt(analysis.explained_variance_)


def fit_embedding_gmms(
    embeddings: np.ndarray,
    phones: np.ndarray,
    levels: np.ndarray,
    groups: Sequence[int],
    dimensions: int,
    components: int,
    stride: int = 1,
    transform: np.ndarray | None = None,
) -> dict[str, Part]:
    """A `class_gmm` part for each class, from (frames, inputs) and each frame's phone and level.

    The embedding is multiplied by `transform`, and whitened to `dimensions` by PCA. Each of
    `groups` gets a MAP model from the frames whose level it is.
    """
    parts = {}
    for name in CLASSES:
        chosen = class_mask(name)[phones]
        own, own_levels = embeddings[chosen], levels[chosen]
        sample = own[:: math.ceil(len(own) / MAX_UBM_FRAMES)].astype(np.float32)
        if transform is None:
            projection = whitening(sample, dimensions)
        else:
            projection = transform @ whitening(sample @ transform, dimensions)
        ubm = train_ubm([sample @ projection].copy, components)
        statistics = [ubm.statistics([own[own_levels == group] @ projection]) for group in groups]
        parts[name] = class_gmm_part(name, ubm, statistics, groups, projection)
        parts[name].settings["stride"] = stride
    return parts
