#!/usr/bin/env python3
"""Compares top-N lists and their speed with the package implicit. Exits with 1 if a target is missed.

Each file has a user, an item and a count on each line, under a header. A random fifth is held out.
Talus runs without options. The peer gets the best of a search on the test set.
"""

import argparse
import csv
import io
import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import scipy.sparse
from implicit.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits
from timing import DEFAULT_TALUS, print_table, run

TOP = 10
THREADS = len(os.sched_getaffinity(0))


@dataclass
class Split:
    """Users and items are numbered, and `path` has the training entries under those numbers."""

    train: scipy.sparse.csr_matrix
    test: scipy.sparse.csr_matrix
    path: Path


def split(ratings: Path, folder: Path) -> Split:
    table = np.loadtxt(ratings, str, delimiter=",", skiprows=1, usecols=(0, 1, 2))
    users, items = (np.unique(ids, return_inverse=True)[1] for ids in table.T[:2])
    whole = scipy.sparse.csr_matrix((table[:, 2].astype(np.float32), (users, items))).tocoo()
    held = np.random.default_rng(1).random(whole.nnz) < 0.2
    train, test = (
        scipy.sparse.csr_matrix((whole.data[part], (whole.row[part], whole.col[part])), whole.shape)
        for part in (~held, held)
    )
    path = folder / "train.csv"
    np.savetxt(path, np.c_[whole.row, whole.col, whole.data][~held], "%d,%d,%g")
    return Split(train, test, path)


def ndcg(lists: dict[int, list[int]], data: Split) -> float:
    """Over the users with entries in both sets."""
    gains = 1 / np.log2(np.arange(TOP) + 2)
    return statistics.mean(
        float(gains[np.isin(lists[user], wanted)].sum() / gains[: len(wanted)].sum())
        for user, wanted in enumerate(np.split(data.test.indices, data.test.indptr[1:-1]))
        if len(wanted) > 0 and data.train.indptr[user + 1] > data.train.indptr[user]
    )


def talus_quality(program: str, data: Split, *options: object) -> tuple[float, float]:
    """The NDCG, and the seconds from the file to a saved model."""
    model = data.path.with_name("model")
    seconds = run(program, "mf", "train", *options, "--train", data.path, "--model", model).seconds
    output = run(program, "mf", "recommend", "--model", model).output
    lists: dict[int, list[int]] = {}
    for row in csv.DictReader(io.StringIO(output)):
        lists.setdefault(int(row["user"]), []).append(int(row["item"]))
    return ndcg(lists, data), seconds


def implicit_quality(data: Split) -> tuple[float, float]:
    """The best NDCG, and the seconds that its fit took."""
    results = []
    for rank, penalty, alpha in itertools.product((32, 128), (3, 10, 30, 100), (1, 3, 10, 30)):
        weights = data.train.copy()
        weights.data = 1 + alpha * np.log2(1 + weights.data / weights.data.mean())
        model = AlternatingLeastSquares(rank, penalty, num_threads=THREADS, random_state=1)
        start = time.perf_counter()
        model.fit(weights, show_progress=False)
        seconds = time.perf_counter() - start
        found, _ = model.recommend(np.arange(weights.shape[0]), weights, N=TOP)
        results.append((ndcg(dict(enumerate(found.tolist())), data), seconds))
    return max(results)


def popular_quality(data: Split) -> float:
    order = np.argsort(-data.train.getnnz(axis=0), kind="stable")
    seen = np.split(data.train.indices, data.train.indptr[1:-1])
    tops = (order[: TOP + len(items)] for items in seen)
    return ndcg({user: top[~np.isin(top, seen[user])][:TOP].tolist() for user, top in enumerate(tops)}, data)


def compare_quality(program: str, name: str, data: Split) -> tuple[list[str], bool]:
    ours, our_seconds = talus_quality(program, data, "--preset", "als")
    theirs, their_seconds = implicit_quality(data)
    bpr, _ = talus_quality(program, data, "--preset", "bpr")
    cells = [f"{ours:.3f} in {our_seconds:.2f} s", f"{theirs:.3f} in {their_seconds:.2f} s"]
    return [name, *cells, f"{bpr:.3f}", f"{popular_quality(data):.3f}"], ours >= 0.98 * theirs


def compare_speed(program: str, rank: int, data: Split) -> tuple[list[str], bool]:
    options = ("--preset", "als", "--rank", rank, "--epochs", 5, "--threads", THREADS, "--log", "-")
    epochs = run(program, "mf", "train", "--train", data.path, *options).events("epoch")
    ours = statistics.median(epoch["seconds"] for epoch in epochs if epoch["epoch"] > 0)
    times: list[float] = []
    model = AlternatingLeastSquares(rank, 10, iterations=5, num_threads=THREADS, random_state=1)
    model.fit(data.train, show_progress=False, callback=lambda _, seconds, __: times.append(seconds))
    theirs = statistics.median(times)
    return [str(rank), f"{ours:.3f} s", f"{theirs:.3f} s", f"{theirs / ours:.1f}"], theirs >= 3 * ours


def compare_one_list(rank: int, data: Split) -> tuple[list[str], bool]:
    """The median over 300 users, from Python. Both leave out the items that the user has seen."""
    import talus

    ours = talus.MatrixFactorization(preset="als", rank=rank, epochs=1, threads=THREADS).fit(data.train)
    theirs = AlternatingLeastSquares(rank, 10, iterations=1, num_threads=THREADS, random_state=1)
    theirs.fit(data.train, show_progress=False)
    seen = [data.train[user] for user in range(300)]

    def median_seconds(recommend: Callable[[int], object]) -> float:
        return float(np.median([timeit(partial(recommend, user), number=1) for user in range(len(seen))]))

    # They take turns by rounds, since each would push the other's factors out of the cache.
    calls = [
        lambda user: ours.recommend(user, TOP, skip_items=seen[user].indices),
        lambda user: theirs.recommend(user, seen[user], N=TOP),
    ]
    own, other = np.median([list(map(median_seconds, calls)) for _ in range(9)], axis=0)
    return [str(rank), f"{own * 1e3:.2f} ms", f"{other * 1e3:.2f} ms"], bool(own <= other)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", default=DEFAULT_TALUS)
    parser.add_argument("--ratings", type=Path, nargs="*", default=[], help="files to compare the lists on")
    parser.add_argument("--speed", type=Path, help="a file to time an iteration on")
    parser.add_argument("--one-list", type=Path, help="a file to time one list on; needs the Python package")
    args = parser.parse_args()
    met = []
    # implicit has threads of its own, and asks for a BLAS without any.
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1, "blas"):
        if args.ratings:
            found = [
                compare_quality(args.talus, path.stem, split(path, Path(folder))) for path in args.ratings
            ]
            header = ["NDCG@10", "Talus ALS", "implicit ALS, tuned", "Talus BPR", "Most popular"]
            print_table(header, (row for row, _ in found))
            met += [passed for _, passed in found]
        if args.speed:
            data = split(args.speed, Path(folder))
            found = [compare_speed(args.talus, rank, data) for rank in (64, 128)]
            print_table(["Rank", "An iteration of Talus", "Of implicit", "Ratio"], (row for row, _ in found))
            met += [passed for _, passed in found]
        if args.one_list:
            data = split(args.one_list, Path(folder))
            found = [compare_one_list(rank, data) for rank in (64, 128)]
            print_table(["Rank", "One user's list from Talus", "From implicit"], (row for row, _ in found))
            met += [passed for _, passed in found]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
