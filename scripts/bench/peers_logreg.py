"""Logistic regression beside NumPy and LIBLINEAR, and the schemes against stragglers."""

import statistics
import time
from collections.abc import Callable

import numpy as np
from peers_report import Row, Setting
from timing import print_table, run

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


def rows(setting: Setting) -> list[Row]:
    args = setting.args
    dense = Row(
        f"ms for a dense logistic gradient, {ROWS:,} x {COLUMNS}", "NumPy", False, "Logistic gradient"
    )
    peer = numpy_gradient()
    for _ in range(args.rounds):
        ours = setting.bench("logreg", "--rows", ROWS, "--columns", COLUMNS)
        theirs = statistics.median(peer() for _ in range(21))
        dense.add(1e3 * ours["seconds"], 1e3 * theirs, 1e3 * ours["read_seconds"])

    a9a = Row("Seconds for the whole process on a9a", "LIBLINEAR", False, "Solving a9a")
    train = ["logreg", "train", "--train", args.a9a, "--no-intercept", "--model", setting.scratch / "ours"]
    liblinear = [args.liblinear, "-s", 0, "-c", 0.5, "-e", 0.0001, args.a9a, setting.scratch / "theirs"]
    for _ in range(3 * args.rounds):
        a9a.add(run(*setting.talus(*train)).seconds, run(*liblinear).seconds)
    return [dense, a9a]


def print_stragglers(setting: Setting) -> None:
    launch = ["mpirun", "--oversubscribe", "-n", 5, setting.args.talus, "bench", "stragglers", "--log", "-"]
    cases = run(*launch, "--stragglers", 1, "--partitions", 4, "--row-cost", 3.3, "--delays", "0,200").events(
        "case"
    )
    table: dict[str, list[str]] = {}
    for case in cases:
        table.setdefault(case["scheme"], [case["scheme"]]).append(f"{case['seconds'] * 1e3:.1f}")
    print_table(
        ["ms an iteration", "No straggler", "One delayed by 200 ms", "One twice as slow"], table.values()
    )
