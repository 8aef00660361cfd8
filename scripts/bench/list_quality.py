#!/usr/bin/env python3
"""Compares top-N lists and their speed with EASE, implicit and irspack. Exits with 1 if a target is missed.

A file has a header, and then a user, an item and perhaps a count on each line. TRAIN:TEST names a split, and
otherwise a random fifth is held out. Talus runs without options. A peer gets the best of a search on the test
set.
"""

import argparse
import contextlib
import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import Any, TypeAlias

import numpy as np
import scipy.linalg
import scipy.sparse
from implicit.als import AlternatingLeastSquares
from irspack import IALSRecommender
from sklearn.feature_extraction.text import TfidfTransformer
from threadpoolctl import threadpool_limits
from timing import DEFAULT_TALUS, print_table, run

TOP = 10
THREADS = len(os.sched_getaffinity(0))
Sparse: TypeAlias = scipy.sparse.csr_matrix
Array: TypeAlias = np.ndarray[Any, Any]
Row = tuple[list[str], bool]  # of a table, and whether its target is met


def read_table(path: str | Path) -> Array:
    return np.loadtxt(path, str, delimiter=",", skiprows=1)


def write_pairs(path: Path, pairs: Sparse) -> Path:
    entries = pairs.tocoo()
    np.savetxt(
        path, np.c_[entries.row, entries.col, entries.data], "%d,%d,%g", header="user,item,count", comments=""
    )
    return path


@dataclass
class Split:
    """Users and items are numbered. No pair is in both sets."""

    name: str
    train: Sparse
    test: Sparse
    items: Array  # their ids in the file
    folder: Path

    @staticmethod
    def of(files: str, folder: Path) -> "Split":
        tables = [read_table(path) for path in files.split(":")]
        table = np.concatenate(tables)
        (_, users), (names, items) = (np.unique(ids, return_inverse=True) for ids in table.T[:2])
        counts = table[:, 2].astype(np.float32) if table.shape[1] > 2 else np.ones(len(table), np.float32)
        drawn = np.random.default_rng(1).random(len(table)) < 0.2
        held = np.arange(len(table)) >= len(tables[0]) if len(tables) > 1 else drawn
        shape = (users.max() + 1, len(names))
        train, test = (Sparse((counts[part], (users[part], items[part])), shape) for part in (~held, held))
        test = Sparse(test.multiply(test.sign() > train.sign()))
        test.eliminate_zeros()
        return Split(Path(files.split(":")[0]).stem, train, test, names, folder)

    def measure(self, lists: Array) -> tuple[float, float]:
        """The NDCG and the recall of a list for each user, over those with entries in both sets."""
        gains = 1 / np.log2(np.arange(lists.shape[1]) + 2)
        wanted = np.split(self.test.indices, self.test.indptr[1:-1])
        users = np.flatnonzero((self.test.getnnz(axis=1) > 0) & (self.train.getnnz(axis=1) > 0))
        hits = [(np.isin(lists[user], wanted[user]), len(wanted[user])) for user in users]
        return (
            statistics.mean(float(gains[hit].sum() / gains[:count].sum()) for hit, count in hits),
            statistics.mean(float(hit.sum() / count) for hit, count in hits),
        )

    def ndcg_of(self, scores: Array) -> float:
        """Of the unseen items with the highest scores."""
        scores[self.train.nonzero()] = -np.inf
        best = np.argpartition(scores, -TOP, axis=1)[:, -TOP:]
        order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1)
        return self.measure(np.take_along_axis(best, order, axis=1))[0]


@dataclass
class Talus:
    program: str
    data: Split

    def train(self, *options: object) -> float:
        """The seconds from the file to a saved model."""
        path = write_pairs(self.data.folder / "train.csv", self.data.train)
        return run(self.program, "mf", "train", *options, "--train", path, "--model", self.model).seconds

    def lists(self, top: int = TOP, *options: object) -> tuple[Array, float]:
        """For each user, and the seconds from the model's file to theirs."""
        path = self.data.folder / "lists.csv"
        asked = ("--model", self.model, "--top", top, "--output", path, *options)
        seconds = run(self.program, "mf", "recommend", *asked).seconds
        users, places, items = np.loadtxt(path, int, delimiter=",", skiprows=1, usecols=(0, 1, 2)).T
        lists = np.full((self.data.train.shape[0], top), -1)
        lists[users, places - 1] = items
        return lists, seconds

    def ndcg(self, *options: object) -> float:
        self.train(*options)
        return self.data.measure(self.lists()[0])[0]

    @property
    def model(self) -> Path:
        return self.data.folder / "model"


def ease_scores(likes: Sparse) -> Iterator[Array]:
    """For each penalty. With fewer users than items, Woodbury's identity gives the smaller inverse."""
    is_wide = likes.shape[0] < likes.shape[1]
    gram = (likes @ likes.T if is_wide else likes.T @ likes).toarray()
    for penalty in (10, 30, 100, 300, 1000):
        inverse = scipy.linalg.inv(gram + penalty * np.eye(len(gram), dtype=np.float32))
        if is_wide:
            residuals = np.ascontiguousarray((likes.T @ inverse).T)
            yield residuals / (np.asarray(likes.multiply(residuals).sum(axis=0)) - 1)
        else:
            yield likes @ (-inverse / np.diag(inverse))


def is_small(likes: Sparse) -> bool:
    """Small data needs lower ranks, and leaves time for more settings."""
    return bool(likes.shape[0] * likes.shape[1] < 10**7)


def implicit_scores(data: Split) -> Iterator[Array]:
    small, large = ((32, 128), (3, 10, 30, 100), (1, 3, 10)), ((64, 256), (10, 100), (3, 10, 30))
    for rank, penalty, alpha in itertools.product(*(small if is_small(data.train) else large)):
        weights = data.train.copy()
        weights.data = 1 + alpha * np.log2(1 + weights.data / weights.data.mean())
        with threadpool_limits(1, "blas"):  # implicit has threads of its own
            model = AlternatingLeastSquares(rank, penalty, iterations=10, num_threads=THREADS, random_state=1)
            model.fit(weights, show_progress=False)
        yield model.user_factors @ model.item_factors.T


def irspack_model(likes: Sparse, rank: int, alpha0: float, penalty: float, **more: Any) -> Any:
    return IALSRecommender(likes, rank, alpha0=alpha0, reg=penalty, n_threads=THREADS, train_epochs=8, **more)


def trained(model: Any) -> Any:
    with contextlib.redirect_stdout(sys.stderr):  # its progress
        return model.learn()


def irspack_scores(likes: Sparse) -> Iterator[Array]:
    small, large = ((16, 64), (0.1, 0.3, 1), (0.003, 0.01, 0.03)), ((64, 256), (0.03, 0.3), (0.003, 0.03))
    for rank, alpha0, penalty in itertools.product(*(small if is_small(likes) else large)):
        model = trained(irspack_model(likes, rank, alpha0, penalty))
        yield model.get_user_embedding() @ model.get_item_embedding().T


def compare_quality(talus: Talus) -> Row:
    data = talus.data
    ours, factors = talus.ndcg(), talus.ndcg("--neighbors", 0)
    peers = ease_scores(data.train.sign()), implicit_scores(data), irspack_scores(data.train.sign())
    ease, *others = (max(map(data.ndcg_of, scores)) for scores in peers)
    popular = data.ndcg_of(np.tile(data.train.getnnz(axis=0).astype(np.float32), (data.train.shape[0], 1)))
    cells = [f"{ndcg:.3f}" for ndcg in (ours, factors, ease, *others, popular)]
    return [data.name, *cells, f"{ours / ease:.2f}"], ours >= 0.95 * ease


def measure_recall(talus: Talus) -> Row:
    seconds = talus.train()
    ndcg, recall = talus.data.measure(talus.lists(20)[0])
    return [
        talus.data.name,
        f"{recall:.3f}",
        f"{ndcg:.3f}",
        f"{seconds:.1f}",
    ], recall >= 0.182 and seconds < 60


def compare_cold_items(talus: Talus, tags: Path) -> list[Row]:
    """A fifth of the items lose their entries, and are then ranked among themselves."""
    data, table = talus.data, read_table(tags)
    table = table[np.isin(table[:, 0], data.items)]
    pairs = np.searchsorted(data.items, table[:, 0]), np.unique(table[:, 1], return_inverse=True)[1]
    features = Sparse((np.ones(len(table), np.float32), pairs), (len(data.items), pairs[1].max() + 1))
    random = np.random.default_rng(2)

    def write_tags(order: Array) -> tuple[str, Path]:
        path = data.folder / "tags.csv"
        np.savetxt(path, np.c_[order[pairs[0]], pairs[1]], "%d,%d", header="item,tag", comments="")
        return "--item-features", path

    plain, shuffled = talus.ndcg(), talus.ndcg(*write_tags(random.permutation(len(data.items))))
    is_cold = random.random(len(data.items)) < 0.2
    train, test = (Sparse((data.train + data.test).multiply(part)) for part in (~is_cold, is_cold))
    train.eliminate_zeros()
    test.eliminate_zeros()
    cold = Talus(talus.program, Split(data.name, train, test, data.items, data.folder))
    cold.train(*write_tags(np.arange(len(data.items))))
    np.savetxt(data.folder / "cold.txt", np.flatnonzero(is_cold), "%d")
    ours = cold.data.measure(cold.lists(TOP, "--only-items", data.folder / "cold.txt")[0])[0]

    def among_cold(scores: Array) -> float:
        return cold.data.ndcg_of(np.where(is_cold, scores, -np.inf))

    vectors = TfidfTransformer().fit_transform(features).astype(np.float32)
    content = among_cold((train.sign() @ vectors @ vectors.T).toarray())
    theirs = max(map(among_cold, irspack_cold_scores(train.sign(), vectors, is_cold)))
    return [
        (["Cold items", *(f"{x:.3f}" for x in (ours, content, theirs))], ours > max(content, theirs)),
        (
            [f"Known items, shuffled tags ({plain:.3f} without)", f"{shuffled:.3f}", "", ""],
            shuffled > 0.99 * plain,
        ),
    ]


def irspack_cold_scores(likes: Sparse, vectors: Sparse, is_cold: Array) -> Iterator[Array]:
    """Its solver is dense in the features, so it gets the most frequent."""
    frequent = vectors[:, np.argsort(-vectors.getnnz(axis=0))[:4000]]
    for penalty, tie in itertools.product((0.01, 0.1), (1.0, 30.0)):
        more = {"item_features": frequent[~is_cold], "lambda_item_feature": tie}
        model = trained(irspack_model(likes[:, ~is_cold], 128, 0.1, penalty, **more))
        yield model.get_user_embedding() @ model.compute_item_embedding_from_features(frequent).T


def compare_epochs(talus: Talus, rank: int) -> Row:
    """The median of three. irspack has its faster solver for the rank."""
    path = write_pairs(talus.data.folder / "train.csv", talus.data.train)
    options = ("--rank", rank, "--neighbors", 0, "--epochs", 3, "--threads", THREADS, "--log", "-")
    epochs = run(talus.program, "mf", "train", "--train", path, *options).events("epoch")
    ours = statistics.median(epoch["seconds"] for epoch in epochs if epoch["epoch"] > 0)
    times: list[float] = []
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(rank, 10, iterations=3, num_threads=THREADS, random_state=1)
        if rank <= 128:  # above that it takes minutes
            model.fit(talus.data.train, show_progress=False, callback=lambda _, took, __: times.append(took))

    def irspack_seconds(solver: str) -> float:
        peer = irspack_model(talus.data.train, rank, 0.05, 0.01, solver_type=solver)
        peer.start_learning()
        return statistics.median(timeit(peer.run_epoch, number=1) for _ in range(3))

    theirs = min(map(irspack_seconds, ["IALSPP"] if rank > 512 else ["IALSPP", "CG"]))
    other = f"{statistics.median(times):.2f}" if times else ""
    return [str(rank), f"{ours:.2f}", other, f"{theirs:.2f}", f"{theirs / ours:.1f}"], theirs >= 4 * ours


def compare_serving(program: Talus) -> list[Row]:
    """Both have rank 128, and leave out what the user has seen. One list is the median over 300 users."""
    import talus

    train = program.data.train
    ours = talus.MatrixFactorization(preset="als", threads=THREADS).fit(train)
    with threadpool_limits(1, "blas"):
        theirs = AlternatingLeastSquares(128, 10, iterations=3, num_threads=THREADS, random_state=1)
        theirs.fit(train, show_progress=False)
    seen = [train[user] for user in range(300)]

    def median_seconds(recommend: Callable[[int], object]) -> float:
        return float(np.median([timeit(partial(recommend, user), number=1) for user in range(len(seen))]))

    def best_for_peer(work: Callable[[], float]) -> float:
        times = []
        for threads in (1, THREADS):
            with threadpool_limits(threads, "blas"):
                times.append(work())
        time.sleep(0.2)  # until the threads of its BLAS stop spinning
        return min(times)

    def one_list() -> tuple[float, float]:
        other = partial(median_seconds, lambda user: theirs.recommend(user, seen[user], N=TOP))
        return median_seconds(lambda user: ours.recommend(user, TOP)), best_for_peer(other)

    def all_lists() -> tuple[float, float]:
        other = partial(theirs.recommend, np.arange(train.shape[0]), train, N=TOP)
        return timeit(ours.recommend, number=1), best_for_peer(partial(timeit, other, number=1))

    # They take turns by rounds, since each would push the other's factors out of the cache.
    rows = []
    for name, work, rounds in (("One user", one_list, 5), ("All users", all_lists, 3)):
        own, other = np.median([work() for _ in range(rounds)], axis=0)
        rows.append(([name, f"{own * 1e3:.2f}", f"{other * 1e3:.2f}"], bool(own <= other)))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", default=DEFAULT_TALUS)
    parser.add_argument("--ratings", nargs="*", default=[], help="files to compare the lists on")
    parser.add_argument("--gowalla", help="LightGCN's split of Gowalla, as TRAIN:TEST")
    parser.add_argument(
        "--cold", nargs=2, metavar=("PAIRS", "TAGS"), help="TAGS has an item and a tag a line"
    )
    parser.add_argument("--speed", help="a file to time an epoch on")
    parser.add_argument("--serving", help="a file to time lists on; needs the Python package")
    args = parser.parse_args()
    met: list[bool] = []

    def show(header: list[str], rows: list[Row]) -> None:
        print_table(header, (row for row, _ in rows))
        met.extend(passed for _, passed in rows)

    with tempfile.TemporaryDirectory() as folder:

        def on(files: str) -> Talus:
            return Talus(args.talus, Split.of(files, Path(folder)))

        if args.ratings:
            rows = [compare_quality(on(files)) for files in args.ratings]
            names = ["Talus", "Its factors alone", "EASE", "implicit", "irspack", "Most popular"]
            show(["NDCG@10", *names, "Talus / EASE"], rows)
            met.append(statistics.mean(float(row[-1]) for row, _ in rows) >= 1)
        if args.gowalla:
            show(["", "Recall@20", "NDCG@20", "Seconds"], [measure_recall(on(args.gowalla))])
        if args.cold:
            show(
                ["NDCG@10", "Talus", "TF-IDF", "irspack"],
                compare_cold_items(on(args.cold[0]), Path(args.cold[1])),
            )
        if args.speed:
            rows = list(map(partial(compare_epochs, on(args.speed)), (128, 512, 1024)))
            show(["Seconds of an epoch at rank", "Talus", "implicit", "irspack", "irspack / Talus"], rows)
        if args.serving:
            show(["Milliseconds for the lists of", "Talus", "implicit"], compare_serving(on(args.serving)))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
