#!/usr/bin/env python3
"""Measures how time, memory and traffic grow with the problem and the ranks.

Needs Open MPI, whose monitoring counts the messages, and about 20 GB of memory for `--huge`.
"""

import argparse
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timing import DEFAULT_TALUS, print_table, run

RANK_COUNTS = (2, 4, 8, 16)


def launch(talus: Path, ranks: int, *settings: object) -> list[object]:
    return ["mpirun", "--oversubscribe", "-n", ranks, *settings, talus]


def bench_mf(command: list[object], *options: object) -> dict[str, Any]:
    return run(*command, "bench", "mf", "--epochs", 3, *options, "--log", "-").events("done")[0]


def print_sizes(args: argparse.Namespace) -> None:
    def row(rows: int, entries: int, rank: int) -> list[str]:
        done = bench_mf([args.talus], "--rows", rows, "--entries", entries, "--rank", rank)
        seconds = [f"{done[key]:.2f}" for key in ("setup_seconds", "seconds")]
        return [f"{rows:,}", f"{entries:,}", str(rank), *seconds, f"{done['peak_bytes'] / 1e6:.0f}"]

    sizes = [(480_000 // part, 100_000_000 // part, 128) for part in (4, 2, 1)]
    sizes += [(480_000, 100_000_000, 256)] + [(4_300_000, 100_000_000, 512)] * args.huge
    print_table(["Rows", "Entries", "Rank", "Set-up, s", "Epoch, s", "MB"], (row(*size) for size in sizes))
    counts = (1, 2, 4, 8)
    peaks = [bench_mf(launch(args.talus, n), "--threads", 1)["peak_bytes"] for n in counts]
    print()
    print_table(["Ranks", *map(str, counts)], [["MB of the largest", *(f"{b / 1e6:.0f}" for b in peaks)]])


@dataclass
class Workload:
    name: str
    command: list[object]
    steps_option: str
    steps_a_unit: int = 1  # of those that the option counts

    def sent(self, talus: Path, ranks: int, units: int) -> list[tuple[int, int]]:
        """Each rank's bytes and messages in a whole run."""
        with tempfile.TemporaryDirectory() as folder:
            settings = {"enable": 1, "enable_output": 3, "filename": f"{folder}/rank"}
            words = [w for key, value in settings.items() for w in ("--mca", f"pml_monitoring_{key}", value)]
            run(*launch(talus, ranks, *words), *self.command, "--threads", 1, self.steps_option, units)
            texts = [Path(f"{folder}/rank.{rank}.prof").read_text() for rank in range(ranks)]
        links = [re.findall(r"^E\t\d+\t\d+\t(\d+) bytes\t(\d+) msgs", text, re.M) for text in texts]
        return [(sum(int(b) for b, _ in own), sum(int(m) for _, m in own)) for own in links]

    def traffic(self, talus: Path, ranks: int) -> tuple[float, float]:
        """The busiest rank's bytes and messages in a step, from a long and a short run."""
        pairs = zip(self.sent(talus, ranks, 3), self.sent(talus, ranks, 1), strict=True)
        size, messages = zip(*((a[0] - b[0], a[1] - b[1]) for a, b in pairs), strict=True)
        return max(size) / (2 * self.steps_a_unit), max(messages) / (2 * self.steps_a_unit)


def make_workloads(talus: Path, scratch: Path) -> list[Workload]:
    run(talus, "generate", "logreg", "--output", scratch / "rows", "--rows", 1280, "--columns", 1000)
    ratings = ["--rows", 48_000, "--entries", 4_000_000, "--test-fraction", 0]
    mf: list[object] = ["bench", "mf", *ratings, "--algorithm"]
    logreg: list[object] = ["logreg", "train", "--train", scratch / "rows", "--optimizer", "gd"]
    mlp: list[object] = ["mlp", "train", "--train", scratch / "samples", "--ranks-per-node", 1]
    mlp += ["--hidden", "256,128", "--batch", 128]
    run(talus, "convert", scratch / "rows", scratch / "samples")
    return [
        Workload("DSGD, an epoch", [*mf, "dsgd"], "--epochs"),
        Workload("columnwise, an epoch", [*mf, "columnwise"], "--epochs"),
        Workload("plain_sgd, an epoch", [*mf, "plain_sgd"], "--epochs"),
        Workload("MLP, a step", mlp, "--epochs", 1280 // 128),
        Workload("Logistic regression, a round", logreg, "--iterations"),
    ]


def print_traffic(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        found = {
            workload.name: [workload.traffic(args.talus, ranks) for ranks in RANK_COUNTS]
            for workload in make_workloads(args.talus, Path(scratch))
        }
    print_table(
        ["MB and messages of the busiest rank", *(f"{p} ranks" for p in RANK_COUNTS)],
        ([name, *(f"{b / 1e6:.3g}; {m:.0f}" for b, m in sent)] for name, sent in found.items()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["sizes", "traffic"])
    parser.add_argument("--talus", type=Path, default=DEFAULT_TALUS)
    parser.add_argument("--huge", action="store_true", help="add a run with more than 2^31 factors")
    args = parser.parse_args()
    (print_sizes if args.part == "sizes" else print_traffic)(args)


if __name__ == "__main__":
    main()
