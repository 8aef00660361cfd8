#!/usr/bin/env python3
"""Measures logistic regression beside NumPy and LIBLINEAR, and the schemes against stragglers."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from benchlib import DEFAULT_TALUS, compare, print_table, run

ROWS, COLUMNS = 554_400, 100


def numpy_gradient() -> Callable[[], float]:
    """Returns a function that computes a gradient by two products, and gives its seconds."""
    random = np.random.default_rng(1)
    x = random.standard_normal((ROWS, COLUMNS))
    y, weights = random.choice([-1.0, 1.0], ROWS), random.standard_normal(COLUMNS) / 10

    def gradient() -> float:
        start = time.perf_counter()
        x.T @ (-y / (1 + np.exp(y * (x @ weights))))
        return time.perf_counter() - start

    return gradient


def dense_row(talus: Path, scratch: Path, rounds: int) -> list[str]:
    run(talus, "generate", "logreg", "--output", scratch / "dense", "--rows", ROWS, "--columns", COLUMNS)
    train = [talus, "logreg", "train", "--train", scratch / "dense", "--evaluate-every", 0, "--log", "-"]
    peer = numpy_gradient()
    ours, theirs = [], []
    for _ in range(rounds):
        iterations = run(*train, "--optimizer", "gd", "--iterations", 21).events("iteration")
        ours.append(1e3 * statistics.median(event["seconds"] for event in iterations))
        theirs.append(1e3 * statistics.median(peer() for _ in range(21)))
    return compare(f"ms for a dense gradient, {ROWS:,} x {COLUMNS}; NumPy", ours, theirs, False)


def a9a_row(talus: Path, liblinear: Path, a9a: Path, scratch: Path, rounds: int) -> list[str]:
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(run(talus, "logreg", "train", "--train", a9a, "--model", scratch / "ours").seconds)
        theirs.append(run(liblinear, "-s", 0, "-c", 0.5, "-e", 0.0001, a9a, scratch / "theirs").seconds)
    return compare("Seconds for the whole process on a9a; LIBLINEAR", ours, theirs, False)


def print_stragglers(talus: Path) -> None:
    launch = ["mpirun", "--oversubscribe", "-n", 5, talus, "bench", "stragglers", "--log", "-"]
    cases = run(*launch, "--stragglers", 1, "--partitions", 4, "--row-cost", 3.3, "--delays", "0,200").events(
        "case"
    )
    rows: dict[str, list[str]] = {}
    for case in cases:
        rows.setdefault(case["scheme"], [case["scheme"]]).append(f"{case['seconds'] * 1e3:.1f}")
    print_table(
        ["ms an iteration", "No straggler", "One delayed by 200 ms", "One twice as slow"], rows.values()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", type=Path, default=DEFAULT_TALUS)
    parser.add_argument("--liblinear", type=Path, required=True, help="its training program")
    parser.add_argument("--a9a", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        rows = [
            a9a_row(args.talus, args.liblinear, args.a9a, Path(name), 3 * args.rounds),
            dense_row(args.talus, Path(name), args.rounds),
        ]
    print_table(["", "Talus", "Peer", "Advantage"], rows)
    print()
    print_stragglers(args.talus)


if __name__ == "__main__":
    main()
