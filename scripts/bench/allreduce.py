#!/usr/bin/env python3
"""Times Talus's allreduce beside the blocking MPI_Allreduce of several MPI libraries.

Talus's own times are those of the first build. Nothing else should be running.
"""

import argparse
import shlex
from typing import Any

from timing import DEFAULT_TALUS, print_table, run

SIZES = {4: "4 bytes", 1 << 12: "4 KiB", 1 << 16: "64 KiB"} | {n << 20: f"{n} MiB" for n in (1, 4, 16, 64)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--mpi",
        nargs=2,
        action="append",
        metavar=("NAME", "COMMAND"),
        help="a library, and the command that starts a Talus built with it; may be repeated",
    )
    parser.add_argument("--launches", type=int, default=5, help="of which the best counts")
    args = parser.parse_args()
    args.mpi = args.mpi or [["MPI", f"mpirun -n 2 {shlex.quote(str(DEFAULT_TALUS))}"]]
    return args


def main() -> None:
    args = parse_arguments()
    events: dict[str, list[dict[str, Any]]] = {name: [] for name, _ in args.mpi}
    for _ in range(args.launches):
        for name, command in args.mpi:
            done = run(*shlex.split(command), "bench", "allreduce", "--threads", 1, "--log", "-")
            events[name] += done.events("size")

    def cells(size: int) -> list[str]:
        def best(name: str, key: str) -> float:
            return 1e6 * min(float(event[key]) for event in events[name] if event["bytes"] == size)

        ours = [best(args.mpi[0][0], key) for key in ("seconds", "ordinary_seconds")]
        theirs = [best(name, "mpi_seconds") for name in events]
        times = [f"{float(f'{time:.2g}'):,g}" for time in (*ours, *theirs)]
        return [SIZES[size], *times, *(f"{min(theirs) / time:.1f}" for time in ours)]

    header = ["Microseconds", "Talus", "On an ordinary View", *events, "Advantage", "On an ordinary View"]
    print_table(header, map(cells, SIZES))


if __name__ == "__main__":
    main()
