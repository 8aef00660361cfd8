#!/usr/bin/env python3
"""Compares `talus mf train` with LIBMF, in alternating runs. Nothing else should be running."""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchlib import DEFAULT_TALUS, Run, compare, print_table, run

EPOCHS = 20


@dataclass
class Contest:
    args: argparse.Namespace
    model: Path

    def talus(self, rank: int, epochs: int, *more: object, as_ranks: bool = False) -> Run:
        args = self.args
        launcher = ["mpirun", "-n", args.cores] if as_ranks else []
        options = ["--threads", 1 if as_ranks else args.cores, "--rank", rank, "--epochs", epochs]
        command = [*launcher, args.talus, "mf", "train", "--train", args.train, "--log", "-"]
        return run(*command, *options, *args.talus_options.split(), *more)

    def libmf(self, rank: int, epochs: int, *more: object) -> Run:
        args = self.args
        options = ["-k", rank, "-t", epochs, "-s", args.cores, *args.libmf_options.split(), *more]
        return run(args.libmf, *options, args.train, self.model)

    def talus_rate(self, rank: int, as_ranks: bool = False) -> tuple[float, int]:
        """Million updates a second, and the updates of one epoch."""
        epochs = self.talus(rank, EPOCHS, as_ranks=as_ranks).events("epoch")[1:]
        updates = epochs[0]["updates"]
        return updates * EPOCHS / sum(e["seconds"] for e in epochs) / 1e6, updates

    def libmf_rate(self, rank: int, updates: int) -> float:
        """LIBMF prints no times, so its epochs take the difference of a long and a short run."""
        long, short = (self.libmf(rank, n, "--quiet").seconds for n in (EPOCHS + 1, 1))
        return updates * EPOCHS / (long - short) / 1e6

    def epochs_to_target(self) -> tuple[int, int]:
        ours = self.talus(128, EPOCHS, "--test", self.args.test).events("epoch")[1:]
        theirs = self.libmf(128, 2 * EPOCHS, "-p", self.args.test).output.splitlines()[1:]

        def first(name: str, errors: list[float]) -> int:
            for epoch, error in enumerate(errors, 1):
                if error <= self.args.target:
                    return epoch
            sys.exit(f"{name} only reached a test RMSE of {min(errors)}; raise --target")

        return (
            first("Talus", [e["test_rmse"] for e in ours]),
            first("LIBMF", [float(line.split()[2]) for line in theirs]),
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libmf", required=True, help="LIBMF's mf-train, built with AVX")
    parser.add_argument("--train", required=True, help="`row column value` lines, with whole ids")
    parser.add_argument("--test", required=True)
    parser.add_argument("--target", type=float, default=0.667, help="the test RMSE to reach")
    parser.add_argument("--talus", default=DEFAULT_TALUS)
    parser.add_argument("--talus-options", default="--step 0.9 --lambda 0.02")
    parser.add_argument("--libmf-options", default="-l2 0.03")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    found: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(args, Path(folder) / "model")
        our_epochs, their_epochs = contest.epochs_to_target()
        for _ in range(args.rounds):
            for rank in (32, 128):
                found[f"ranks {rank}"].append(contest.talus_rate(rank, as_ranks=True)[0])
                rate, updates = contest.talus_rate(rank)
                found[f"talus {rank}"].append(rate)
                found[f"libmf {rank}"].append(contest.libmf_rate(rank, updates))
            ours = contest.talus(128, our_epochs, "--model", contest.model)
            theirs = contest.libmf(128, their_epochs, "--quiet")
            for name, result in (("talus", ours), ("libmf", theirs)):
                found[f"{name} seconds"].append(result.seconds)
                found[f"{name} memory"].append(result.peak_megabytes)

    rows = [
        ("Million updates a second, rank 32", "32", True),
        ("Million updates a second, rank 128", "128", True),
        (f"Seconds from text to saved model at RMSE {args.target}, rank 128", "seconds", False),
        ("Peak memory of that run, MB", "memory", False),
    ]
    print_table(
        ["", "Talus", "LIBMF", "Advantage"],
        [compare(name, found[f"talus {key}"], found[f"libmf {key}"], more) for name, key, more in rows],
    )
    print(f"\nEpochs to RMSE {args.target}: Talus {our_epochs}, LIBMF {their_epochs}")
    for rank in (32, 128):
        shares = [a / b for a, b in zip(found[f"ranks {rank}"], found[f"talus {rank}"], strict=True)]
        print(f"Rank {rank}: MPI ranks reach {statistics.median(shares):.0%} of the speed of threads")


if __name__ == "__main__":
    main()
