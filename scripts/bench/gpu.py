#!/usr/bin/env python3
"""Measures a GPU build beside PyTorch on the same device. Without a GPU, both use the CPU."""

import argparse
from typing import Any

import in_pytorch
import torch
from kernels_in_pytorch import KERNELS
from timing import DEFAULT_TALUS, print_table, run

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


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
    updates = in_pytorch.updates(DEVICE, rows, columns, entries // 100)
    percent = 1 if args.small else 100
    kernels = bench(args.talus, "kernels", "--percent", percent)
    kernel_rows = [
        [
            f"ms for {name}",
            f"{kernels[f'{name}_seconds'] * 1e3:.3g}",
            f"{in_pytorch.median_seconds(DEVICE, prepare(DEVICE, percent / 100), 5) * 1e3:.3g}",
            "",
        ]
        for name, prepare in KERNELS.items()
    ]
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
                f"{in_pytorch.gradient_seconds(DEVICE, samples) * 1e3:.3g}",
                f"{logreg['copy_seconds'] / 2 / logreg['seconds']:.0%} of copy bandwidth",
            ],
            [
                "ms for an iteration of the reference MLP",
                f"{mlp['seconds'] * 1e3:.3g}",
                f"{in_pytorch.reference_network_seconds(DEVICE, batch, iterations) * 1e3:.3g}",
                f"{mlp['gflops'] / mlp['gemm_gflops']:.0%} of a bare SGEMM",
            ],
            *kernel_rows,
        ],
    )


if __name__ == "__main__":
    main()
