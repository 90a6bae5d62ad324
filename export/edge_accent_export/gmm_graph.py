"""The ONNX graph that scores frames against a UBM and its adapted models."""

from typing import TYPE_CHECKING

import numpy as np

from .onnx_builder import GraphBuilder

if TYPE_CHECKING:
    from .gmm import Gmm

TOP_COMPONENTS = 5
_MOST_EXACT_COMPONENTS = 64  # up to here, computing them all is faster than picking the top ones
# Speech stays far inside these. They keep a product from turning denormal, or overflowing.
_EXPONENT_LIMITS = np.float32(-40), np.float32(80)


def likelihood_graph(ubm: "Gmm", adapted: np.ndarray, top: int = TOP_COMPONENTS) -> bytes:
    """(frames, features) -> (frames, 1 + groups) log-likelihoods, the UBM's first.

    `adapted` is (groups, components, features). The models share weights and variances, so each
    is the UBM plus a linear term. In a large UBM, only a frame's `top` components are computed.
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
    if components <= _MOST_EXACT_COMPONENTS:
        peak = add("ReduceMax", densities, np.array([1]))
        shifts = add("Gemm", frames, slopes.reshape(-1, features).T, offsets.ravel())
        ratios = add("Reshape", _exp(graph, shifts), np.array([-1, models, components]))
        weights = add("Unsqueeze", _exp(graph, add("Sub", densities, peak)), np.array([2]))
        sums = add("MatMul", ratios, weights)
    else:
        best, chosen = graph.add_many("TopK", 2, densities, np.array([top]))
        peak = add("Slice", best, np.array([0]), np.array([1]), np.array([1]))
        own_slopes = add("Gather", slopes.swapaxes(0, 1), chosen)
        own_slopes = add("Reshape", own_slopes, np.array([-1, top * models, features]))
        shifts = add("MatMul", own_slopes, add("Unsqueeze", frames, np.array([2])))
        shifts = add("Reshape", shifts, np.array([-1, top, models]))
        ratios = _exp(graph, add("Add", shifts, add("Gather", offsets.T, chosen)))
        weights = add("Unsqueeze", _exp(graph, add("Sub", best, peak)), np.array([1]))
        sums = add("MatMul", weights, ratios)
    # Those products and this logarithm are a log-sum-exp, but faster than the operator.
    totals = add("Add", add("Log", add("Flatten", sums)), peak)
    return graph.serialise({totals: ["frames", models]})


def _exp(graph: GraphBuilder, exponents: str) -> str:
    return graph.add("Exp", graph.add("Clip", exponents, *_EXPONENT_LIMITS))
