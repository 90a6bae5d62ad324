"""The ONNX graph that scores frames against a UBM and its adapted models."""

from typing import TYPE_CHECKING

import numpy as np

from .onnx_builder import GraphBuilder

if TYPE_CHECKING:
    from .gmm import Gmm

TOP_COMPONENTS = 5
_LARGEST_EXPONENT = np.float32(80)  # that float32 holds; speech stays far below it


def likelihood_graph(ubm: "Gmm", adapted: np.ndarray, top: int = TOP_COMPONENTS) -> bytes:
    """(frames, features) -> (frames, 1 + groups) log-likelihoods, the UBM's first.

    `adapted` is (groups, components, features). The models share weights and variances, so each
    is the UBM plus a linear term, which is computed for a frame's `top` components alone.
    """
    _, components, features = adapted.shape
    top, models = min(top, components), 1 + len(adapted)
    means = np.concatenate((ubm.means[None], adapted))
    slopes = (means - ubm.means) / ubm.variances
    offsets = -0.5 * (slopes * (means + ubm.means)).sum(axis=2)
    matrix, bias = ubm.linear_form()

    graph = GraphBuilder(["frames", features])
    add, frames = graph.add, graph.input
    densities = add("Gemm", add("Concat", frames, add("Mul", frames, frames), axis=1), matrix, bias)
    best, chosen = graph.add_many("TopK", 2, densities, np.array([top]))

    own_slopes = add("Gather", slopes.swapaxes(0, 1), chosen)
    own_slopes = add("Reshape", own_slopes, np.array([-1, top * models, features]))
    shifts = add("MatMul", own_slopes, add("Unsqueeze", frames, np.array([2])))
    shifts = add("Reshape", shifts, np.array([-1, top, models]))
    shifts = add("Add", shifts, add("Gather", offsets.T, chosen))

    # A log-sum-exp written as a product, which is three times faster than the operator.
    peak = add("Slice", best, np.array([0]), np.array([1]), np.array([1]))
    weights = add("Unsqueeze", add("Exp", add("Sub", best, peak)), np.array([1]))
    ratios = add("Exp", add("Clip", shifts, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))
    totals = add("Add", add("Log", add("Flatten", add("MatMul", weights, ratios))), peak)
    return graph.serialise({totals: ["frames", models]})
