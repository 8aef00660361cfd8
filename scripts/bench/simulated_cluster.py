"""Times Talus's communication on a modelled cluster, with the times of computing measured here."""

import argparse
import json
import math
import statistics
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from timing import DEFAULT_TALUS, Run, print_table, run

SIMULATOR = DEFAULT_TALUS.parents[2] / "build-simulation/bin/talus-simulation"


@dataclass
class Cluster:
    node_counts: list[int]
    link_seconds: float
    bytes_per_second: float
    message_seconds: float
    node_speeds: list[float]

    def time(self, workload: str, nodes: int, collectives: str = "ompi", **settings: Any) -> float:
        settings |= {
            "workload": workload,
            "nodes": nodes,
            "collectives": collectives,
            "link_seconds": self.link_seconds,
            "bytes_per_second": self.bytes_per_second,
            "message_seconds": self.message_seconds,
        }
        return float(run(SIMULATOR, json.dumps(settings)).output)

    def print_rows(self, title: str, rows: Mapping[str, Callable[[int], str]]) -> None:
        """Prints a table with a column for each count of nodes."""
        print_table(
            [title, *(f"{nodes:,} nodes" for nodes in self.node_counts)],
            ([name, *map(cell, self.node_counts)] for name, cell in rows.items()),
        )
        print()


def measure(*arguments: object) -> Run:
    return run(DEFAULT_TALUS, "bench", *arguments, "--log", "-")


def size_name(size: int) -> str:
    return f"{size >> 20} MiB" if size >= 1 << 20 else f"{size >> 10} KiB"


def efficiency(seconds: float, ideal: float) -> str:
    return f"{seconds * 1e3:,.1f} ms, {ideal / seconds:.0%}"


def check_method(cluster: Cluster) -> None:
    """Each rank sends to the others in turn, through Talus's polling, and each turn has a known cost."""

    def cell(size: int, nodes: int) -> str:
        overheads = 2 if size < 1 << 16 else 1  # only a short message costs its receiver too
        turn = (
            2 * cluster.link_seconds + size / cluster.bytes_per_second + overheads * cluster.message_seconds
        )
        known, simulated = (nodes - 1) * turn, cluster.time("turns", nodes, bytes=size)
        if not math.isclose(simulated, known, rel_tol=0.02):
            sys.exit(f"error: {nodes} nodes took {simulated} s for an exchange that costs {known} s")
        return f"{simulated * 1e3:.4g} / {known * 1e3:.4g}"

    rows = {size_name(size): partial(cell, size) for size in (1 << 10, 1 << 20)}
    cluster.print_rows("Simulated / known ms", rows)


def allreduce(cluster: Cluster) -> None:
    """MPI gets the faster of Open MPI's choice, and recursive doubling or Rabenseifner's algorithm."""

    def cell(size: int, nodes: int) -> str:
        algorithms = ("ompi", "rdb" if size <= 1 << 14 else "rab_rdb")
        theirs = min(cluster.time("mpi_allreduce", nodes, name, bytes=size) for name in algorithms)
        return f"{cluster.time('allreduce', nodes, bytes=size) * 1e3:.3g} / {theirs * 1e3:.3g}"

    rows = {size_name(1 << power): partial(cell, 1 << power) for power in range(12, 27, 2)}
    cluster.print_rows("Allreduce, ms of Talus / MPI", rows)


def mlp(cluster: Cluster) -> None:
    """Weak scaling: each node keeps its batch."""
    measured = measure("mlp", "--warmup", 4, "--iterations", 16)
    gemms = ("forward", "weight_gradient", "input_gradient")
    layers = [[*(e[gemm]["ms"] for gemm in gemms), e["reduction_ms"]] for e in measured.events("layer")]
    widths = measured.events("start")[0]["layers"]

    def cell(speed: float, nodes: int) -> str:
        seconds = [[ms / 1e3 / speed for ms in layer] for layer in layers]
        return efficiency(cluster.time("mlp", nodes, widths=widths, layers=seconds), sum(map(sum, seconds)))

    cluster.print_rows("MLP step", {f"Speed {s:g}": partial(cell, s) for s in cluster.node_speeds})


def factorization(cluster: Cluster) -> None:
    """Strong scaling. One node's time is that of a fortieth of the rows and entries, times forty."""
    rows, columns, entries, rank, fraction = 4_800_000, 17_800, 1_000_000_000, 128, 40
    shape: dict[str, Any] = {"rows": rows, "columns": columns, "entries": entries, "width": rank + 1}

    def run_part(part: int, *options: object) -> dict[str, Any]:
        sizes = ("--rows", rows // part, "--columns", columns, "--entries", entries // part)
        return measure("mf", *sizes, "--rank", rank, "--epochs", 3, *options).events("done")[0]

    def neighbor_seconds(part: int) -> float:
        setups = [run_part(part, "--epochs", 1, "--neighbors", n)["setup_seconds"] for n in (0, 100)]
        return float(setups[1] - setups[0])

    epochs = {name: run_part(fraction, "--algorithm", name)["seconds"] * fraction for name in ("dsgd", "als")}
    # Finding the neighbours takes a bounded time, so only the difference grows with the data.
    small, large = neighbor_seconds(2 * fraction), neighbor_seconds(fraction)
    fitting = large + (large - small) * 2 * (fraction - 1)

    def epoch(algorithm: str, speed: float, nodes: int) -> str:
        seconds = epochs[algorithm] / speed
        return efficiency(cluster.time(algorithm, nodes, seconds=seconds, **shape), seconds / nodes)

    def lists(speed: float, nodes: int) -> str:
        """At the most, each item has 512 users of its own, each with 512 items of 4 bytes."""
        more: dict[str, Any] = {
            "neighbors": 100,
            "neighbor_seconds": fitting / speed,
            "history_bytes": columns * 4 * 512**2,
        }
        taken = 10 * cluster.time("als", nodes, seconds=epochs["als"] / speed, **shape)
        taken += cluster.time("als", nodes, **more, **shape)
        return efficiency(taken, (10 * epochs["als"] + fitting) / speed / nodes)

    cells: dict[str, Callable[[int], str]] = {
        f"{name.upper()}, speed {speed:g}": partial(epoch, name, speed)
        for name in epochs
        for speed in cluster.node_speeds
    }
    cells |= {f"Ten of ALS, and neighbours, speed {s:g}": partial(lists, s) for s in cluster.node_speeds}
    cluster.print_rows("Epoch", cells)


def coded(cluster: Cluster) -> None:
    """Here a node is a worker, and the coordinator has one more."""
    whole = measure("logreg").events("done")[0]["seconds"]

    def cell(group_size: int, length: int, seconds: float, workers: int) -> str:
        if group_size == 0 and workers > 256:
            return "not simulated"  # the coordinator polls so many links that it takes too long
        settings: dict[str, Any] = {"group_size": group_size, "length": length, "seconds": seconds}
        return f"{cluster.time('coded', workers + 1, **settings) * 1e3:.3g}"

    cases = {
        "messages alone, 101 weights": (101, 0.0),
        "messages alone, 100,000 weights": (100_000, 0.0),
        "554,400 x 100 in all": (101, whole),
    }
    cluster.print_rows(
        "Coded round, ms",
        {
            f"{layout}, {name}": partial(cell, group_size, *case)
            for layout, group_size in (("One group", 0), ("Groups of 16", 16))
            for name, case in cases.items()
        },
    )


def whole_fit(cluster: Cluster) -> None:
    """The rounds of a default run on 500,000 clicks. The optimiser's own work stays on the coordinator."""
    with tempfile.NamedTemporaryFile() as clicks:
        run(DEFAULT_TALUS, "generate", "clicks", "--output", clicks.name)
        steps = run(DEFAULT_TALUS, "logreg", "train", "--train", clicks.name, "--log", "-")
    iterations, length = steps.events("iteration"), steps.events("done")[0]["nonzeros"]
    rounds = sum(step["rounds"] for step in iterations)
    gradient = statistics.median(step["reply_seconds"][0] for step in iterations)
    optimiser = sum(step["seconds"] for step in iterations) - rounds * gradient

    def cell(group_size: int, workers: int) -> str:
        one = cluster.time("coded", workers + 1, group_size=group_size, length=length, seconds=gradient)
        return f"{rounds * one + optimiser:.3g}"

    layouts = {"One group": partial(cell, 0), "Groups of 16": partial(cell, 16)}
    cluster.print_rows(f"Seconds of {rounds} rounds", layouts)


def main() -> None:
    parts = {"allreduce": allreduce, "mlp": mlp, "mf": factorization, "coded": coded, "fit": whole_fit}
    parser = argparse.ArgumentParser(prog="simulate", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)} [all]")
    parser.add_argument("--nodes", type=int, nargs="+", default=[16, 64, 256], help="[16 64 256]")
    parser.add_argument("--latency", type=float, default=1, help="of a link, in microseconds [1]")
    parser.add_argument("--bandwidth", type=float, default=12.5, help="of a link, in GB/s [12.5]")
    parser.add_argument("--overhead", type=float, default=0.3, help="of a message, in microseconds [0.3]")
    parser.add_argument(
        "--speeds", type=float, nargs="+", default=[1, 32], help="of a node, relative to this machine [1 32]"
    )
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"{', '.join(sorted(unknown))} is not one of {', '.join(parts)}")
    if min(args.nodes) < 2 or min(args.latency, args.bandwidth, args.overhead, *args.speeds) <= 0:
        parser.error("there must be at least 2 nodes, and the other numbers must be positive")
    cluster = Cluster(args.nodes, args.latency / 1e6, args.bandwidth * 1e9, args.overhead / 1e6, args.speeds)
    check_method(cluster)
    for part in args.parts or parts:
        parts[part](cluster)


if __name__ == "__main__":
    main()
