"""MLP training beside PyTorch."""

import statistics
from collections.abc import Callable
from itertools import pairwise

import in_pytorch
import torch
from peers_report import Row, Setting
from timing import print_table, run

FASHION_WIDTHS, FASHION_SAMPLES = (784, 256, 128, 10), 60_000
ITERATIONS = 10


def seconds_of(epoch: Callable[[], float]) -> float:
    return statistics.median(epoch() for _ in range(3))


def fashion_rows(setting: Setting) -> list[Row]:
    folder = setting.args.fashion
    files = ["--train", folder / in_pytorch.IMAGES, "--train-labels", folder / in_pytorch.LABELS]
    network = ["--hidden", "256,128", "--batch", 128, "--epochs", 3]
    weights = [a * b for a, b in pairwise(FASHION_WIDTHS)]
    flops = 2 * FASHION_SAMPLES * (3 * sum(weights) - weights[0])  # the features need no gradient
    row = Row("Seconds for a Fashion-MNIST epoch", "PyTorch", False, "Fashion-MNIST epoch")
    rounded = Row("The same with `--precision bf16`", "Talus in single precision", False)
    peer = min((in_pytorch.fashion_epoch(folder, onednn) for onednn in (False, True)), key=seconds_of)

    def epoch_seconds(precision: str) -> float:
        done = run(*setting.talus("mlp", "train", *files, *network, "--precision", precision))
        return float(statistics.median(epoch["seconds"] for epoch in done.events("epoch")))

    for _ in range(setting.args.rounds):
        ours = epoch_seconds("float")
        rounded.add(epoch_seconds("bf16"), ours)
        row.add(ours, seconds_of(peer), flops / setting.peak_flops())
    return [row, rounded]


def reference_row(setting: Setting) -> Row:
    row = Row("ms for an iteration of the reference MLP", "PyTorch", False, "Reference MLP")
    for _ in range(setting.args.rounds):
        ours = setting.bench("mlp", "--warmup", 2, "--iterations", ITERATIONS)
        theirs = min(
            in_pytorch.reference_network_seconds("cpu", 1024, ITERATIONS, onednn) for onednn in (False, True)
        )
        flops = 1e9 * ours["gflops"] * ours["seconds"]
        row.add(1e3 * ours["seconds"], 1e3 * theirs, 1e3 * flops / setting.peak_flops())
    return row


def rows(setting: Setting) -> list[Row]:
    torch.set_num_threads(setting.args.cores)
    return [*fashion_rows(setting), reference_row(setting)]


def print_overlap(setting: Setting) -> None:
    def row(name: str, *options: object) -> list[str]:
        done = setting.bench("mlp", "--warmup", 2, "--iterations", ITERATIONS, *options, as_ranks=True)
        share = done["gflops"] / done["gemm_gflops"]
        return [name, f"{done['seconds'] * 1e3:.0f}", f"{done['gflops']:.0f}", f"{share:.0%}"]

    slow = ["--link-latency", 2, "--batch-per-rank", 256]
    print_table(
        [f"Reference MLP on {setting.args.cores} ranks", "ms", "GFLOP/s", "Of a bare GEMM"],
        [
            row("Batch 1,024 a rank"),
            *(row(f"Batch 256, links of 2 ms, overlap {on}", *slow, "--overlap", on) for on in (0, 1)),
        ],
    )
