"""One class's seven models of 256 components, against other implementations."""

import argparse
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from skl2onnx import to_onnx

from edge_accent.scoring.graphs import Graph
from edge_accent_export.gmm import COMPONENTS, Gmm
from edge_accent_export.gmm_graph import TOP_COMPONENTS, likelihood_graph
from edge_accent_export.onnx_builder import OPSET, GraphBuilder

from .archive import Archive
from .peers import as_scikit_learn, seven_models, speech_frames
from .tables import print_table
from .timing import median_seconds, use_one_core

SIZES = (2, 20, 200, 2000)
TARGET = 10  # times scikit-learn at its best batch size

Kernel = Callable[[np.ndarray], np.ndarray]  # (frames, 65) -> (frames, 7)


def kernels(ubm: Gmm, adapted: np.ndarray) -> dict[str, Kernel]:
    ours, models = Graph(likelihood_graph(ubm, adapted)), as_scikit_learn(ubm, adapted)
    finer = Graph(likelihood_graph(ubm, adapted, top=8))
    convert = partial(to_onnx, X=models[0].means_[:1], target_opset=OPSET)
    graphs = [
        Graph(convert(m, options={"score_samples": True}).SerializeToString()) for m in models
    ]
    found: dict[str, Kernel] = {
        "edge-accent": lambda frames: ours(frames)[0],
        "edge-accent, with 8 components in place of 4": lambda frames: finer(frames)[0],
        "scikit-learn": lambda frames: np.column_stack([m.score_samples(frames) for m in models]),
        "skl2onnx in onnxruntime": lambda frames: np.hstack([graph(frames)[2] for graph in graphs]),
    }
    if find_spec("bob"):
        from bob.learn.em import GMMMachine

        machines = [GMMMachine(COMPONENTS, weights=ubm.weights) for _ in models]
        for machine, model in zip(machines, models, strict=True):
            machine.means, machine.variances = model.means_, model.covariances_
        found["bob.learn.em"] = lambda frames: np.column_stack(
            [m.log_likelihood(frames) for m in machines]
        )
    return found


def peak_flops() -> float:
    """The better of numpy's and onnxruntime's float32 matrix product."""
    square, builder = np.ones((768, 768), np.float32), GraphBuilder([768, 768])
    graph = Graph(builder.serialise({builder.add("MatMul", builder.input, square): [768, 768]}))
    products = lambda: square @ square, lambda: graph(square)
    return 2 * 768**3 / min(map(median_seconds, products))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    use_one_core()
    frames = speech_frames(Archive(parser.parse_args().archive).recordings[:60])
    training, frames = frames[: -SIZES[-1]], frames[-SIZES[-1] :]
    found = kernels(*seven_models(training, COMPONENTS))
    exact, costs, rows = found["scikit-learn"](frames), {}, []
    for name, kernel in found.items():
        costs[name] = [1e6 * median_seconds(partial(kernel, frames[:n])) / n for n in SIZES]
        error = np.abs(kernel(frames) - exact).mean()
        rows.append([name, *costs[name], f"{error:.3f}"])
    print_table(["µs per frame", *(f"{n} frames" for n in SIZES), "mean error, nats"], rows)

    best, peak = min(costs["edge-accent"]), peak_flops()
    flops = 2 * (130 * COMPONENTS + TOP_COMPONENTS * 6 * 65)
    print(f"\n{min(costs['scikit-learn']) / best:.1f} times scikit-learn's best (target {TARGET})")
    print(f"{1e6 * flops / best / peak:.0%} of the matrix-product peak, {peak / 1e9:.0f} GFLOP/s")


if __name__ == "__main__":
    main()
