#!/usr/bin/env python3
"""Compares logistic regression on generated clicks with Snap ML and LIBLINEAR.

Each is timed from data in memory to an objective within 1e-4 of the optimum, with the fewest passes that
get there. Talus's time also has the start and the end of its process. Exits with 1 if a target is missed.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from timing import DEFAULT_TALUS, peak_megabytes, print_table, run

GAP = 1e-4
THREADS = len(os.sched_getaffinity(0))


def load(folder: Path) -> tuple[Any, Any]:
    return scipy.sparse.load_npz(folder / "x.npz"), np.load(folder / "y.npy")


def store(clicks: Path) -> None:
    """In single precision, which is the least that Snap ML needs. Every row has 15 ones."""
    numbers = np.fromstring(clicks.read_bytes().replace(b":1", b""), np.int32, sep=" ").reshape(-1, 16)
    columns = (numbers[:, 1:] - 1).ravel()
    rows = scipy.sparse.csr_matrix(
        (np.ones(len(columns), np.float32), columns, np.arange(0, len(columns) + 1, 15))
    )
    scipy.sparse.save_npz(clicks.with_name("x.npz"), rows, compressed=False)
    np.save(clicks.with_name("y.npy"), numbers[:, 0].astype(np.float32))


def fit_peer(name: str, passes: int, x: Any, y: Any) -> tuple[Any, float]:
    """Both use their dual solvers, which are the quicker here."""
    if name == "Snap ML":
        import snapml

        model = snapml.LogisticRegression(
            max_iter=passes, regularizer=2.0, dual=True, fit_intercept=True, n_jobs=THREADS, tol=1e-12
        )
    else:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(C=0.5, solver="liblinear", dual=True, max_iter=passes, tol=1e-12)
    start = time.perf_counter()
    model.fit(x, y)
    return model, time.perf_counter() - start


def objective_of(model: Any, x: Any, y: Any) -> float:
    weights = np.ravel(model.coef_).astype(np.float64)
    scores = x @ weights + np.ravel(model.intercept_)[0]
    return float((np.logaddexp(0, scores).sum() - y @ scores + weights @ weights) / len(y))


def fewest_passes(name: str, target: float, x: Any, y: Any) -> int | None:
    for passes in (6, 8, 11, 15, 20, 28, 40, 56):
        if objective_of(fit_peer(name, passes, x, y)[0], x, y) <= target:
            return passes
    return None


def seconds_after_reading(*command: object) -> float:
    start = time.perf_counter()
    said = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stderr
    return time.perf_counter() - start - float(re.findall(r"read in ([\d.]+) s", said)[0])


def compare(args: argparse.Namespace, rows: int, folder: Path) -> tuple[list[list[str]], bool]:
    clicks = folder / "clicks.svm"
    run(args.talus, "generate", "clicks", "--rows", rows, "--output", clicks)
    store(clicks)
    x, y = load(folder)
    train = [args.talus, "logreg", "train", "--train", clicks, "--threads", THREADS]
    steps = run(*train, "--tolerance", 1e-6, "--log", "-").events("iteration")
    target = steps[-1]["objective"] * (1 + GAP)
    iterations = next(step["iteration"] for step in steps if step["objective"] <= target)
    passes = {name: fewest_passes(name, target, x, y) for name in args.peers}
    times: dict[str, list[float]] = {name: [] for name in ("Talus", "Talus, until it stops", *passes)}
    for _ in range(args.rounds):
        times["Talus"].append(seconds_after_reading(*train, "--iterations", iterations))
        times["Talus, until it stops"].append(seconds_after_reading(*train))
        for name, count in passes.items():
            times[name].append(fit_peer(name, count or 56, x, y)[1])
    seconds = {name: statistics.median(all_times) for name, all_times in times.items()}
    counts = {
        "Talus": iterations,
        "Talus, until it stops": len(run(*train, "--log", "-").events("iteration")),
        **passes,
    }
    memory = {
        "Talus, until it stops": peak_megabytes(*train),
        "Snap ML": peak_megabytes(sys.executable, __file__, "--only-fit", folder),
    }
    table = [
        [
            f"{rows:,}",
            name,
            str(counts[name] or "over 56"),
            f"{took:.2f}",
            f"{memory[name]:.0f}" if name in memory else "",
        ]
        for name, took in seconds.items()
    ]
    is_sooner = all(seconds[name] >= 1.2 * seconds["Talus"] for name in passes)
    stops_soon = seconds["Talus, until it stops"] <= 2.5 * seconds["Talus"]
    return table, is_sooner and stops_soon and memory["Talus, until it stops"] < memory["Snap ML"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", default=DEFAULT_TALUS)
    parser.add_argument("--rows", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument(
        "--peers", nargs="+", choices=["Snap ML", "LIBLINEAR"], default=["Snap ML", "LIBLINEAR"]
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only-fit", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only_fit:
        fit_peer("Snap ML", 2, *load(args.only_fit))
        return
    with tempfile.TemporaryDirectory() as folder:
        results = [compare(args, rows, Path(folder)) for rows in args.rows]
    print_table(
        ["Rows", "Program", "Passes", "Seconds", "Peak MB"], (row for table, _ in results for row in table)
    )
    sys.exit(0 if all(passed for _, passed in results) else 1)


if __name__ == "__main__":
    main()
