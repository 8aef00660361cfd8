#!/usr/bin/env python3
"""Measures a GPU build beside PyTorch on the same device. Without a GPU, both use the CPU."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from benchlib import DEFAULT_TALUS, print_table, run

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def median_seconds(work: Callable[[], object], rounds: int) -> float:
    seconds = []
    for _ in range(2 + rounds):
        start = time.perf_counter()
        work()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[2:])


def pytorch_updates(rows: int, columns: int, batch: int) -> float:
    """Updates a second of minibatch SGD at rank 128, with no biases and no adaptive step."""
    w, h = (torch.randn(count, 128, device=DEVICE) / 50 for count in (rows, columns))
    i, j = (torch.randint(count, (batch,), device=DEVICE) for count in (rows, columns))
    values = torch.randn(batch, device=DEVICE)

    def step() -> None:
        a, b = w[i], h[j]
        errors = 0.001 * (values - (a * b).sum(1))[:, None]
        w.index_add_(0, i, errors * b)
        h.index_add_(0, j, errors * a)

    return batch / median_seconds(step, 20)


def pytorch_gradient(rows: int) -> float:
    x = torch.randn(rows, 100, dtype=torch.float64, device=DEVICE)
    y, weights = x[:, 0].sign(), x[0] / 10
    return median_seconds(lambda: x.T @ (-y * torch.sigmoid(-y * (x @ weights))), 20)


def pytorch_reference_network(batch: int, iterations: int) -> float:
    """Seconds for an iteration of `talus bench mlp`, in full single precision."""
    torch.set_float32_matmul_precision("highest")
    layers = [torch.nn.Linear(1024, width, bias=False) for width in [1024] * 6 + [1]]
    network = torch.nn.Sequential(*layers).to(DEVICE)
    optimizer = torch.optim.SGD(network.parameters(), 1e-10)
    x = torch.rand(batch, 1024, device=DEVICE, requires_grad=True)

    def step() -> None:
        optimizer.zero_grad()
        x.grad = None
        output = network(x)
        output.backward(output.detach())
        optimizer.step()

    return median_seconds(step, iterations)


def bench(program: str, *words: object) -> dict[str, Any]:
    return run(program, "bench", *words, "--log", "-").events("done")[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", default=DEFAULT_TALUS)
    parser.add_argument("--cpu-talus", help="a CPU build, whose test RMSE is the one to match")
    parser.add_argument("--small", action="store_true", help="only to see that all of it runs")
    args = parser.parse_args()
    rows, columns, entries = (5000, 2000, 500_000) if args.small else (480_000, 17_800, 100_000_000)
    samples, batch, iterations = (20_000, 32, 3) if args.small else (5_544_000, 1024, 256)

    ratings = ["mf", "--rows", rows, "--columns", columns, "--entries", entries]
    mf = bench(args.talus, *ratings)
    cpu_rmse = f"{bench(args.cpu_talus, *ratings)['test_rmse']:.4f}" if args.cpu_talus else "not run"
    logreg = bench(args.talus, "logreg", "--rows", samples)
    mlp = bench(args.talus, "mlp", "--batch-per-rank", batch, "--iterations", iterations)
    updates = pytorch_updates(rows, columns, entries // 100)
    print_table(
        [
            f"PyTorch on {torch.cuda.get_device_name() if DEVICE == 'cuda' else 'the CPU'}",
            "Talus",
            "PyTorch",
            "",
        ],
        [
            [
                "Million updates a second, rank 128",
                f"{mf['updates_per_second'] / 1e6:.0f}",
                f"{updates / 1e6:.0f}",
                f"test RMSE {mf['test_rmse']:.4f}; CPU build: {cpu_rmse}",
            ],
            [
                f"ms for a dense gradient, {samples:,} x 100",
                f"{logreg['seconds'] * 1e3:.3g}",
                f"{pytorch_gradient(samples) * 1e3:.3g}",
                f"{logreg['copy_seconds'] / 2 / logreg['seconds']:.0%} of copy bandwidth",
            ],
            [
                "ms for an iteration of the reference MLP",
                f"{mlp['seconds'] * 1e3:.3g}",
                f"{pytorch_reference_network(batch, iterations) * 1e3:.3g}",
                f"{mlp['gflops'] / mlp['gemm_gflops']:.0%} of a bare SGEMM",
            ],
        ],
    )


if __name__ == "__main__":
    main()
