#!/usr/bin/env python3
"""Times small networks beside PyTorch and ONNX Runtime. Needs torch, onnx, onnxruntime and the package talus.

Talus and the peers alternate, and nothing else should be running. Each peer gets its best setting.
"""

import argparse
import statistics
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import talus
import torch
from timing import DEFAULT_TALUS, print_table, run

SHAPES = [(8, 32, 32, 4), (8, 64, 64, 64, 4), (16, 128, 128, 16)]
ACTIVATIONS = {"tanh": "Tanh", "gelu": "Gelu"}
CELLS, BATCH = 1 << 16, 128
Shape = tuple[int, ...]


def rate(count: int, work: Callable[[], object]) -> float:
    """Samples a second, in the median of five calls."""
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return count / statistics.median(seconds)


def pytorch_rate(shape: Shape, activation: str, x: Any, y: Any) -> float:
    kind = torch.nn.Tanh if activation == "tanh" else torch.nn.GELU
    layers = [part for a, b in pairwise(shape) for part in (torch.nn.Linear(a, b), kind())]
    network = torch.nn.Sequential(*layers[:-1])
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    batches = list(zip(*(torch.from_numpy(v[: 50 * BATCH]).split(BATCH) for v in (x, y)), strict=True))

    def loss(features: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.mse_loss(network(features), labels)

    def steps(loss_of: Callable[..., torch.Tensor]) -> None:
        for batch in batches:
            optimizer.zero_grad()
            loss_of(*batch).backward()
            optimizer.step()

    torch.compiler.reset()  # or it would compile for any shape, once it has seen two
    return max(rate(BATCH * len(batches), partial(steps, form)) for form in (loss, torch.compile(loss)))


def onnx_session(model: Any, activation: str) -> Any:
    make, nodes, constants, value = onnx.helper, [], [], "x"
    for n, (weights, biases) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        if n > 0:
            nodes.append(make.make_node(ACTIVATIONS[activation], [value], [value := f"a{n}"]))
        nodes.append(make.make_node("Gemm", [value, f"w{n}", f"b{n}"], [value := f"z{n}"]))
        for name, array in ((f"w{n}", weights), (f"b{n}", biases)):
            constants.append(onnx.numpy_helper.from_array(array.astype(np.float32), name))
    ends = [
        [make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, None])] for name in ("x", value)
    ]
    graph = make.make_graph(nodes, "network", ends[0], ends[1], constants)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    whole = make.make_model(graph, opset_imports=[make.make_opsetid("", 20)], ir_version=9)
    return onnxruntime.InferenceSession(whole.SerializeToString(), options)


def onnx_rate(session: Any, x: Any) -> float:
    def in_batches(size: int) -> None:
        for first in range(0, len(x), size):
            session.run(None, {"x": x[first : first + size]})

    return max(rate(len(x), partial(in_batches, size)) for size in (256, 1024, 4096, CELLS))


def measure(program: Path, shape: Shape, activation: str, rounds: int) -> dict[str, float]:
    """The best of each rate, since other users of a machine can only slow a round."""
    x = np.random.default_rng(1).normal(size=(CELLS, shape[0])).astype(np.float32)
    y = np.sin(x[:, : shape[-1]])
    model = talus.MLPRegressor(hidden=shape[1:-1], activation=activation, epochs=1, threads=1).fit(x, y)
    session = onnx_session(model, activation)
    np.testing.assert_allclose(model.predict(x), session.run(None, {"x": x})[0], atol=2e-5)
    bench = [program, "bench", "network", "--layers", ",".join(map(str, shape)), "--activation", activation]
    rates = defaultdict(list)
    for _ in range(rounds):
        found = run(*bench, "--threads", 1, "--log", "-").events("done")[0]
        found["pytorch"] = pytorch_rate(shape, activation, x, y)
        found["onnx"] = onnx_rate(session, x)
        found["python"] = rate(CELLS, lambda: model.predict(x))
        found["two"] = run(*bench, "--threads", 2, "--log", "-").events("done")[0]["training"]
        found["peak"] = (
            1e9 * run(program, "bench", "peak", "--threads", 1, "--log", "-").events("done")[0]["gflops"]
        )
        for name, value in found.items():
            rates[name].append(value)
    return {name: max(values) for name, values in rates.items() if name != "event"}


def rows_of(shape: Shape, activation: str, rates: dict[str, float]) -> tuple[list[str], list[str]]:
    """For the tables of training and of predicting."""
    weights = [a * b for a, b in pairwise(shape)]

    def cell(name: str, products: int, peer: str | None = None) -> str:
        ratio = f", {rates[name] / rates[peer]:.2f}x" if peer else ""
        return f"{rates[name] / 1e6:.3g} ({2 * products * rates[name] / rates['peak']:.0%}{ratio})"

    title = f"{'-'.join(map(str, shape))}, {activation}"
    training, forward = 3 * sum(weights) - weights[0], sum(weights)
    calls = (cell(name, forward, "onnx") for name in ("packs", "views", "cells", "python"))
    return (
        [
            title,
            cell("pytorch", training),
            cell("training", training, "pytorch"),
            cell("two", training // 2, "training"),
        ],
        [title, cell("onnx", forward), *calls],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", type=Path, default=DEFAULT_TALUS)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", talus.Note)
    rows = [rows_of(s, a, measure(args.talus, s, a, args.rounds)) for s, a in product(SHAPES, ACTIVATIONS)]
    print("Millions of samples a second (the share of the peak, the ratio to the peer or to one thread).\n")
    print_table(["Training", "PyTorch", "Talus", "On 2 threads"], [row[0] for row in rows])
    print()
    print_table(
        ["Predicting", "ONNX Runtime", "Packs", "Views", "One cell", "Python"], [row[1] for row in rows]
    )


if __name__ == "__main__":
    main()
