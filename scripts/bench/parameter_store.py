#!/usr/bin/env python3
"""Compares `columnwise` and `plain_sgd` with DSGD, in speed and in test error."""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import Any

from timing import DEFAULT_TALUS, generate_ratings, print_table, run

ALGORITHMS = ("dsgd", "columnwise", "plain_sgd")
Epochs = list[dict[str, Any]]


def train(args: argparse.Namespace, algorithm: str, ranks: int) -> Epochs:
    launch = ["mpirun", "--oversubscribe", "-n", ranks, args.talus, "mf", "train", "--threads", 1]
    options = ["--train", args.train, "--test", args.test, "--rank", args.rank, "--epochs", args.epochs]
    return run(*launch, *options, "--algorithm", algorithm, "--log", "-").events("epoch")[1:]


def total(epochs: Epochs, key: str) -> float:
    return float(sum(epoch.get(key, 0) for epoch in epochs))


def print_speed(args: argparse.Namespace) -> None:
    rounds = [{name: train(args, name, args.cores) for name in ALGORITHMS} for _ in range(args.rounds)]
    rates = {
        name: [total(r[name], "updates") / total(r[name], "seconds") / 1e6 for r in rounds]
        for name in ALGORITHMS
    }
    rows = []
    for name in ALGORITHMS:
        shares = [a / b for a, b in zip(rates[name], rates["dsgd"], strict=True)]
        local, remote, sent = (
            total(rounds[0][name], key) for key in ("local_accesses", "remote_accesses", "bytes")
        )
        spread = f"{statistics.median(shares):.2f} ({min(shares):.2f} to {max(shares):.2f})"
        more = (
            [spread, f"{local / (local + remote):.2%}", f"{sent / args.epochs / 1e6:.1f}"]
            if local
            else [""] * 3
        )
        rows.append([name, f"{statistics.median(rates[name]):.1f}", *more])
    print_table(
        [f"{args.cores} ranks", "Million updates a second", "Of DSGD", "Local accesses", "MB an epoch"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", default=DEFAULT_TALUS)
    parser.add_argument("--train", help="ratings [generated]")
    parser.add_argument("--test", help="likewise, with --train")
    parser.add_argument("--rank", type=int, default=32)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, help="for the speed; 0 skips it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.train is None:
            args.train, args.test = generate_ratings(args.talus, Path(folder))
        compare(args)


def compare(args: argparse.Namespace) -> None:
    if args.rounds > 0:
        print_speed(args)
        print()
    counts = (2, 4, 8)
    rows = ([name, *(f"{train(args, name, n)[-1]['test_rmse']:.4f}" for n in counts)] for name in ALGORITHMS)
    print_table(["Test RMSE", *(f"{n} ranks" for n in counts)], rows)


if __name__ == "__main__":
    main()
