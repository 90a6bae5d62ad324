"""The ONNX graph that scores frames against a UBM and its adapted models."""

from typing import TYPE_CHECKING

import numpy as np

from .onnx_builder import GraphBuilder

if TYPE_CHECKING:
    from .gmm import Gmm

TOP_COMPONENTS = 5


def likelihood_graph(ubm: "Gmm", adapted: np.ndarray, top: int = TOP_COMPONENTS) -> bytes:
    """(frames, features) -> (frames, 1 + groups) log-likelihoods, the UBM's first.

    `adapted` is (groups, components, features). The models share weights and variances, so each
    is the UBM plus a linear term, which is computed for a frame's `top` components alone.
    """
    groups, components, features = adapted.shape
    top = min(top, components)
    slopes = (adapted - ubm.means) / ubm.variances
    offsets = -0.5 * (slopes * (adapted + ubm.means)).sum(axis=2)

    graph = GraphBuilder(["frames", features])
    add, frames = graph.add, graph.input
    powers = add("Concat", frames, add("Mul", frames, frames), axis=1)
    densities = add("Gemm", powers, *ubm.linear_form())
    best, chosen = graph.add_many("TopK", 2, densities, np.array([top]))
    own_slopes = add("Gather", slopes.swapaxes(0, 1), chosen)
    own_slopes = add("Reshape", own_slopes, np.array([-1, top * groups, features]))
    shifts = add("MatMul", own_slopes, add("Unsqueeze", frames, np.array([2])))
    shifts = add("Reshape", shifts, np.array([-1, top, groups]))
    shifts = add("Add", shifts, add("Gather", offsets.T, chosen))
    best = add("Unsqueeze", best, np.array([2]))
    joint = add("Concat", best, add("Add", shifts, best), axis=2)
    totals = add("ReduceLogSumExp", joint, np.array([1]), keepdims=0)
    return graph.serialise({totals: ["frames", 1 + groups]})
