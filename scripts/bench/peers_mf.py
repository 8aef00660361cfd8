"""Factorization beside LIBMF."""

import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from peers_report import Row, Setting
from timing import peak_megabytes, run

EPOCHS = 20
# A factor takes five instructions in an update, each of which could have done two operations.
FLOPS_A_FACTOR = 10


def seconds_to_read(path: Path, threads: int) -> float:
    """For copying the file out of the page cache, and nothing else."""
    size, chunk = path.stat().st_size, 1 << 20

    def read(thread: int) -> None:
        buffer = bytearray(chunk)
        with path.open("rb") as file:
            for offset in range(thread * chunk, size, threads * chunk):
                os.preadv(file.fileno(), [buffer], offset)

    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read, range(threads)))
    return time.perf_counter() - start


@dataclass
class Contest:
    setting: Setting

    def talus(self, rank: int, epochs: int, *more: object, as_ranks: bool = False) -> list[object]:
        args = self.setting.args
        options = ["--train", args.train, "--rank", rank, "--epochs", epochs, *args.talus_options.split()]
        return self.setting.talus("mf", "train", *options, *more, as_ranks=as_ranks)

    def libmf(self, rank: int, epochs: int, *more: object) -> list[object]:
        args = self.setting.args
        options = ["-k", rank, "-t", epochs, "-s", args.cores, *args.libmf_options.split(), *more]
        return [args.libmf, *options, args.train, self.setting.scratch / "libmf-model"]

    def talus_rate(self, rank: int, as_ranks: bool = False) -> float:
        epochs = run(*self.talus(rank, EPOCHS, as_ranks=as_ranks)).events("epoch")[1:]
        return float(sum(e["updates"] for e in epochs) / sum(e["seconds"] for e in epochs))

    def libmf_epoch_seconds(self, rank: int) -> float:
        """LIBMF prints no times, so this is from the difference of a long and a short run."""
        long, short = (run(*self.libmf(rank, n, "--quiet")).seconds for n in (EPOCHS + 1, 1))
        return (long - short) / EPOCHS

    def epochs_to_target(self) -> tuple[int, int]:
        args = self.setting.args
        ours = run(*self.talus(128, EPOCHS, "--test", args.test)).events("epoch")[1:]
        theirs = run(*self.libmf(128, EPOCHS, "-p", args.test)).output.splitlines()[1:]

        def first(name: str, errors: list[float]) -> int:
            for epoch, error in enumerate(errors, 1):
                if error <= args.target:
                    return epoch
            sys.exit(f"{name} only reached a test RMSE of {min(errors)}; raise --target")

        return (
            first("Talus", [e["test_rmse"] for e in ours]),
            first("LIBMF", [float(line.split()[2]) for line in theirs]),
        )


def rows(setting: Setting) -> list[Row]:
    args, contest = setting.args, Contest(setting)
    rates = {
        rank: Row(f"Million updates a second, rank {rank}", "LIBMF", True, f"Factorization, rank {rank}")
        for rank in (32, 128)
    }
    whole = Row(f"Seconds from text to model at RMSE {args.target}", "LIBMF", False, "Text to saved model")
    remembering = Row("The same, with the history and the neighbours", "LIBMF", False)
    logged = Row("The same, with Talus writing a log", "LIBMF", False)
    memory = Row("Peak memory of that run, MB", "LIBMF", False)
    reading = Row("MB of ratings read a second", "LIBMF", True)
    shares: dict[int, list[float]] = {rank: [] for rank in rates}
    megabytes = args.train.stat().st_size / 1e6
    our_epochs, their_epochs = contest.epochs_to_target()
    our_command = contest.talus(128, our_epochs, "--model", setting.scratch / "model")
    # Neither program is asked for its losses, each of which takes a pass over the entries.
    history_command = our_command[: our_command.index("--log")]
    logged_command, our_command = [*our_command, "--no-history"], [*history_command, "--no-history"]
    their_command = contest.libmf(128, their_epochs, "--quiet")
    memory.add(peak_megabytes(*our_command), peak_megabytes(*their_command))
    for _ in range(args.rounds):
        ours, theirs = run(*our_command), run(*their_command)
        remembering.add(run(*history_command).seconds, theirs.seconds)
        with_log = run(*logged_command)
        logged.add(with_log.seconds, theirs.seconds)
        (start,) = with_log.events("start")
        factor_rate = setting.peak_flops() / FLOPS_A_FACTOR
        copying = seconds_to_read(args.train, args.cores)
        whole.add(ours.seconds, theirs.seconds, copying + our_epochs * start["entries"] * 128 / factor_rate)
        # At rank 1, little is left of a run but reading.
        their_reading = run(*contest.libmf(1, 1, "--quiet")).seconds
        reading.add(megabytes / start["read_seconds"], megabytes / their_reading, megabytes / copying)
        for rank, row in rates.items():
            as_ranks, rate = contest.talus_rate(rank, as_ranks=True), contest.talus_rate(rank)
            their_rate = start["entries"] / contest.libmf_epoch_seconds(rank)
            row.add(rate / 1e6, their_rate / 1e6, factor_rate / rank / 1e6)
            shares[rank].append(as_ranks / rate)
    print(f"Epochs to RMSE {args.target}: Talus {our_epochs}, LIBMF {their_epochs}")
    for rank, share in shares.items():
        print(f"Rank {rank}: MPI ranks reach {statistics.median(share):.0%} of the speed of threads")
    return [*rates.values(), whole, remembering, logged, memory, reading]
