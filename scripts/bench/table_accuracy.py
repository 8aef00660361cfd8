#!/usr/bin/env python3
"""Compares a network with no options to a pipeline of scikit-learn, on tables. Needs pandas.

It fails if Talus is more than 0.04 behind on a table, or is slower. Nothing else should be running.
"""

import argparse
import statistics
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import DEFAULT_TALUS, print_table, run

ALLOWED_GAP = 0.04
PEER_LAYERS = [(100,), (256, 128)]


@dataclass
class Result:
    score: float
    seconds: float


@dataclass
class Task:
    train: Path
    test: Path
    label: str
    has_classes: bool


def run_talus(talus: Path, task: Task) -> Result:
    """The time is that of reading and training, without starting the program."""
    time.sleep(0.3)  # the peer's threads spin for a while
    files = ["--train", task.train, "--test", task.test]
    (done,) = run(talus, "mlp", "train", *files, "--label", task.label, "--log", "-").events("done")
    return Result(done["test_accuracy"] if task.has_classes else done["test_r2"][0], done["seconds"])


def run_peer(layers: tuple[int, ...], task: Task) -> Result:
    """The time is that of reading and fitting, without starting Python."""
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    options = {"hidden_layer_sizes": layers, "early_stopping": True, "max_iter": 1000, "random_state": 0}
    network = (
        MLPClassifier(**options)
        if task.has_classes
        else TransformedTargetRegressor(MLPRegressor(**options), transformer=StandardScaler())
    )
    start = time.perf_counter()
    table = pd.read_csv(task.train)
    pipeline = make_pipeline(columns, network).fit(table.drop(columns=task.label), table[task.label])
    seconds = time.perf_counter() - start
    test = pd.read_csv(task.test)
    return Result(pipeline.score(test, test[task.label]), seconds)


def mean(results: list[Result]) -> Result:
    return Result(statistics.mean(r.score for r in results), statistics.mean(r.seconds for r in results))


def compare(talus: Path, table: pd.DataFrame, task: Task) -> tuple[Result, Result]:
    """Talus, and the peer with the layers that score best. A small table is split five times."""
    ours: list[Result] = []
    theirs: dict[tuple[int, ...], list[Result]] = {layers: [] for layers in PEER_LAYERS}
    for seed in range(5 if len(table) < 2000 else 1):
        train, test = train_test_split(table, test_size=0.2, random_state=seed)
        if task.has_classes:
            test = test[test[task.label].isin(train[task.label])]
        train.to_csv(task.train, index=False)
        test.to_csv(task.test, index=False)
        ours.append(run_talus(talus, task))
        for layers, results in theirs.items():
            results.append(run_peer(layers, task))
    return mean(ours), max(map(mean, theirs.values()), key=lambda result: result.score)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", type=Path, default=DEFAULT_TALUS)
    for kind in ("classes", "quantities"):
        parser.add_argument(f"--{kind}", nargs="+", default=[], metavar="CSV:LABEL")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows, missed = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for word in args.classes + args.quantities:
            path, label = word.rsplit(":", 1)
            table = pd.read_csv(path)
            task = Task(Path(scratch, "train.csv"), Path(scratch, "test.csv"), label, word in args.classes)
            ours, theirs = compare(args.talus, table, task)
            figures = [
                f"{ours.score:.3f}",
                f"{theirs.score:.3f}",
                f"{ours.seconds:.2f}",
                f"{theirs.seconds:.2f}",
            ]
            rows.append(
                [Path(path).stem, f"{len(table):,}", "Accuracy" if task.has_classes else "R²", *figures]
            )
            if ours.score < theirs.score - ALLOWED_GAP or ours.seconds > theirs.seconds:
                missed.append(Path(path).stem)
    print_table(["Table", "Rows", "Score", "Talus", "Peer", "Talus's seconds", "The peer's"], rows)
    if missed:
        sys.exit(f"Talus misses its target on {', '.join(missed)}")


if __name__ == "__main__":
    main()
