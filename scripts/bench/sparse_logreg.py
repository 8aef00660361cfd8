#!/usr/bin/env python3
"""Compares logistic regression on generated clicks with Snap ML and with `liblinear-multicore`.

Each is timed from data in memory to an objective within 1e-4 of the optimum, with the least effort that
gets there. Talus's time also has the start and the end of its process. Exits with 1 if a target is missed.
"""

import argparse
import bisect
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
# What each peer may be given, from the least work to the most: passes, or a tolerance.
EFFORTS: dict[str, list[float]] = {
    "Snap ML": list(range(10, 41)),
    "LIBLINEAR, Newton": [1e-2 * 0.6**n for n in range(15)],
    "LIBLINEAR, dual": [10 * 0.6**n for n in range(15)],
}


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


def fit_peer(name: str, effort: float, x: Any, y: Any) -> tuple[Any, float, float]:
    """Returns the weights, the intercept and the seconds. LIBLINEAR's dual solver has one thread."""
    if name == "Snap ML":
        import snapml

        model = snapml.LogisticRegression(
            max_iter=int(effort), regularizer=2.0, dual=True, fit_intercept=True, n_jobs=THREADS, tol=1e-12
        )
        start = time.perf_counter()
        model.fit(x, y)
        return np.ravel(model.coef_), np.ravel(model.intercept_)[0], time.perf_counter() - start
    from liblinear import liblinearutil

    problem = liblinearutil.problem(y.astype(np.float64), x.astype(np.float64), bias=1)
    solver = f"-s 0 -m {THREADS} -R" if "Newton" in name else "-s 7"
    start = time.perf_counter()
    model = liblinearutil.train(problem, f"{solver} -c 0.5 -B 1 -e {effort} -q")
    seconds = time.perf_counter() - start
    weights, intercept = model.get_decfun(model.get_labels().index(1))
    return np.array(weights), intercept, seconds


def least_effort(name: str, target: float, x: Any, y: Any) -> float:
    def arrives(effort: float) -> bool:
        weights, intercept, _ = fit_peer(name, effort, x, y)
        weights = weights.astype(np.float64)
        scores = x @ weights + intercept
        return bool((np.logaddexp(0, scores).sum() - y @ scores + weights @ weights) / len(y) <= target)

    least = bisect.bisect_left(EFFORTS[name], True, key=arrives)
    if least == len(EFFORTS[name]):
        sys.exit(f"{name} does not come within {GAP} of the optimum")
    return EFFORTS[name][least]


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
    efforts = {name: least_effort(name, target, x, y) for name in args.peers}
    times: dict[str, list[float]] = {name: [] for name in ("Talus", "Talus, until it stops", *efforts)}
    for _ in range(args.rounds):
        times["Talus"].append(seconds_after_reading(*train, "--iterations", iterations))
        times["Talus, until it stops"].append(seconds_after_reading(*train))
        for name, effort in efforts.items():
            times[name].append(fit_peer(name, effort, x, y)[2])
    seconds = {name: statistics.median(all_times) for name, all_times in times.items()}
    counts = {
        "Talus": iterations,
        "Talus, until it stops": len(run(*train, "--log", "-").events("iteration")),
        **efforts,
    }
    memory = {
        "Talus, until it stops": peak_megabytes(*train),
        "Snap ML": peak_megabytes(sys.executable, __file__, "--only-fit", folder),
    }
    table = [
        [
            f"{rows:,}",
            name,
            f"{counts[name]:.3g}",
            f"{took:.2f}",
            f"{memory[name]:.0f}" if name in memory else "",
        ]
        for name, took in seconds.items()
    ]
    is_sooner = all(seconds[name] >= 1.2 * seconds["Talus"] for name in efforts)
    stops_soon = seconds["Talus, until it stops"] <= 2.5 * seconds["Talus"]
    return table, is_sooner and stops_soon and memory["Talus, until it stops"] < memory["Snap ML"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", default=DEFAULT_TALUS)
    parser.add_argument("--rows", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--peers", nargs="+", choices=list(EFFORTS), default=list(EFFORTS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only-fit", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only_fit:
        fit_peer("Snap ML", 2, *load(args.only_fit))
        return
    with tempfile.TemporaryDirectory() as folder:
        results = [compare(args, rows, Path(folder)) for rows in args.rows]
    print_table(
        ["Rows", "Program", "Passes or tolerance", "Seconds", "Peak MB"],
        (row for table, _ in results for row in table),
    )
    sys.exit(0 if all(passed for _, passed in results) else 1)


if __name__ == "__main__":
    main()
