#!/usr/bin/env python3
"""Compares BPR with the package implicit, with every fifth row of a CSV file held out."""

import argparse
import csv
import io
import math
import statistics
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import scipy.sparse
from benchlib import DEFAULT_TALUS, print_table, run
from implicit.bpr import BayesianPersonalizedRanking

Lists = dict[str, list[str]]
TOP = 10


def ndcg(lists: Lists, test: Lists) -> float:
    gains = [1 / math.log2(place + 2) for place in range(TOP)]
    return statistics.mean(
        sum(gain for gain, item in zip(gains, lists[user], strict=True) if item in wanted)
        / sum(gains[: len(wanted)])
        for user, wanted in test.items()
    )


def talus_lists(program: str, train: Lists, seed: int) -> Lists:
    with tempfile.TemporaryDirectory() as folder:
        pairs, model = Path(folder, "pairs"), Path(folder, "model")
        pairs.write_text("".join(f"{user},{item}\n" for user, items in train.items() for item in items))
        run(program, "mf", "train", "--preset", "bpr", "--seed", seed, "--train", pairs, "--model", model)
        output = run(program, "mf", "recommend", "--model", model, "--exclude", pairs).output
    lists = defaultdict(list)
    for row in csv.DictReader(io.StringIO(output)):
        lists[row["user"]].append(row["item"])
    return lists


def implicit_lists(train: Lists, seed: int) -> Lists:
    items = sorted({item for seen in train.values() for item in seen})
    number = {item: j for j, item in enumerate(items)}
    cells = [(i, number[item]) for i, seen in enumerate(train.values()) for item in seen]
    matrix = scipy.sparse.csr_matrix(([1.0] * len(cells), tuple(zip(*cells, strict=True))))
    model = BayesianPersonalizedRanking(random_state=seed)
    model.fit(matrix, show_progress=False)
    found, _ = model.recommend(list(range(len(train))), matrix, N=TOP)
    return {user: [items[j] for j in row] for user, row in zip(train, found, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", default=DEFAULT_TALUS)
    parser.add_argument("--ratings", type=Path, required=True, help="with a header")
    args = parser.parse_args()
    train: Lists = defaultdict(list)
    test: Lists = defaultdict(list)
    for number, (user, item, *_) in enumerate(csv.reader(args.ratings.read_text().splitlines()[1:]), 1):
        (test if number % 5 == 0 else train)[user].append(item)

    popular = [item for item, _ in Counter(item for seen in train.values() for item in seen).most_common()]
    scores = [
        statistics.mean(ndcg(talus_lists(args.talus, train, seed), test) for seed in (1, 2, 3)),
        statistics.mean(ndcg(implicit_lists(train, seed), test) for seed in (1, 2, 3)),
        ndcg(
            {
                user: [item for item in popular[: TOP + len(seen)] if item not in seen][:TOP]
                for user, seen in train.items()
            },
            test,
        ),
    ]
    print_table(
        ["Mean of 3 seeds", "Talus", "implicit", "Most popular"], [["NDCG@10", *(f"{x:.3f}" for x in scores)]]
    )


if __name__ == "__main__":
    main()
