#!/usr/bin/env python3
"""Measures MLP training beside PyTorch, and the collectives beside MPI. Needs torch and NumPy."""

import argparse
import gzip
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from benchlib import DEFAULT_TALUS, compare, print_table, run

IMAGES, LABELS = "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"


def pytorch_epoch(folder: Path) -> Callable[[], float]:
    """Returns a function that trains for an epoch, on tensors in memory, and gives its seconds."""
    pixels = np.frombuffer(gzip.decompress((folder / IMAGES).read_bytes()), np.uint8, offset=16)
    labels = np.frombuffer(gzip.decompress((folder / LABELS).read_bytes()), np.uint8, offset=8)
    x, y = torch.tensor(pixels.reshape(-1, 784)) / 255, torch.tensor(labels).long()
    nn = torch.nn
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10))
    optimizer = torch.optim.Adam(model.parameters(), 0.001, fused=True)

    def epoch() -> float:
        start = time.perf_counter()
        for batch in torch.randperm(len(y)).split(128):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x[batch]), y[batch]).backward()
            optimizer.step()
        return time.perf_counter() - start

    return epoch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", default=DEFAULT_TALUS)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--iterations", type=int, default=30, help="of the reference network")
    args = parser.parse_args()
    torch.set_num_threads(args.cores)
    launches = {"1 rank": [args.talus], f"{args.cores} ranks": ["mpirun", "-n", args.cores, args.talus]}
    threads, ranks = launches.values()

    def talus_epoch(launch: list[object]) -> float:
        files = ["--train", args.data / IMAGES, "--train-labels", args.data / LABELS]
        epochs = run(*launch, "mlp", "train", *files, "--epochs", 3, "--log", "-").events("epoch")
        return float(statistics.median(epoch["seconds"] for epoch in epochs))

    peer = pytorch_epoch(args.data)
    peer()
    rounds = [
        (talus_epoch(threads), statistics.median(peer() for _ in range(3)), talus_epoch(ranks))
        for _ in range(args.rounds)
    ]
    theirs = [times[1] for times in rounds]
    rows = [
        compare(name, [times[at] for times in rounds], theirs, False)
        for name, at in zip(launches, (0, 2), strict=True)
    ]
    print_table(["Seconds for a Fashion-MNIST epoch", "Talus", "PyTorch", "Advantage"], rows)

    def reference(name: str, launch: list[object], *options: object) -> list[str]:
        command = ["bench", "mlp", "--warmup", 2, "--iterations", args.iterations, "--log", "-"]
        (done,) = run(*launch, *command, *options).events("done")
        share = done["gflops"] / done["gemm_gflops"]
        return [name, f"{done['seconds'] * 1e3:.0f}", f"{done['gflops']:.0f}", f"{share:.1%}"]

    rows = [reference(name, launch) for name, launch in launches.items()]
    slow = ["--link-latency", 2, "--batch-per-rank", 256]
    rows += [
        reference(
            f"{args.cores} ranks, batch 256, links of 2 ms, overlap {on}", ranks, *slow, "--overlap", on
        )
        for on in (0, 1)
    ]
    print()
    print_table(["Reference network", "ms", "GFLOP/s", "Of a bare GEMM"], rows)

    sizes = run(*ranks, "bench", "allreduce", "--log", "-").events("size")
    rows = [
        [
            str(e["bytes"]),
            f"{e['seconds'] * 1e6:.2f}",
            f"{e['mpi_seconds'] * 1e6:.2f}",
            f"{e['mpi_seconds'] / e['seconds']:.1f}",
        ]
        for e in sizes
    ]
    print()
    print_table(["Allreduce, bytes", "Talus, us", "MPI, us", "Advantage"], rows)


if __name__ == "__main__":
    main()
