"""Finds the speakers of clips that name none, so that none dominates or leaks across folds."""

import zlib
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from .corpora import Clip

HELD_OUT_SHARE = 0.15
_SAME_SPEAKER = 0.6  # cosine distance


def find_speakers(clips: Sequence[Clip], voices: np.ndarray) -> np.ndarray:
    """A speaker's name for each clip, from (clips, dimensions) embeddings of an early layer.

    Named Common Voice clips are clustered too, and a cluster takes the name found in it.
    """
    names = np.array([clip.speaker or "" for clip in clips], object)
    reduced = PCA(300, random_state=0).fit_transform((voices - voices.mean(0)) / voices.std(0))
    analysis = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.05, n_components=120)
    repeated = (names != "") & (speaker_means(reduced, names.astype(str))[1] > 1)
    analysis.fit(reduced[repeated], names[repeated])
    rows = np.flatnonzero([clip.corpus == "common-voice" for clip in clips])
    points = analysis.transform(reduced[rows])
    tree = linkage(points - points.mean(axis=0), "average", "cosine")
    clusters = fcluster(tree, _SAME_SPEAKER, "distance")
    for cluster in np.unique(clusters):
        members = rows[clusters == cluster]
        known = [name for name in names[members] if name]
        name = max(sorted(known), key=known.count) if known else f"cluster-{cluster}"
        names[members[names[members] == ""]] = name
    return names.astype(str)


def held_out(clips: Sequence[Clip], speakers: np.ndarray) -> np.ndarray:
    """The clips that the network never sees. The head and its interval are fitted on them."""
    # Common Voice's first release has no speaker ids at all, so it stays whole on one side.
    first_release = {s for c, s in zip(clips, speakers, strict=True) if "sample-" in c.path.name}
    drawn = [zlib.crc32(speaker.encode()) % 100 < 100 * HELD_OUT_SHARE for speaker in speakers]
    return np.array(drawn) & ~np.isin(speakers, list(first_release))


def speaker_means(values: np.ndarray, speakers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each clip, its speaker's mean of (clips, columns) `values`, and number of clips."""
    _, index, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), values.shape[1]))
    np.add.at(sums, index, values)
    return sums[index] / counts[index, None], counts[index]
