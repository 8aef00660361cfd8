"""Runs and times programs for the benchmark scripts."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DEFAULT_TALUS = Path(__file__).resolve().parents[2] / "build/bin/talus"


@dataclass
class Run:
    seconds: float
    output: str

    def events(self, kind: str) -> list[dict[str, Any]]:
        """The events of one kind, if the program was Talus with `--log -`."""
        return [e for e in map(json.loads, self.output.splitlines()) if e["event"] == kind]


def run(*command: object) -> Run:
    """Runs a command to its end, and exits with its messages if it fails."""
    words = [str(word) for word in command]
    environment = dict(os.environ, OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    os.sync()  # or a program that flushes its output would wait for that of the one before
    start = time.perf_counter()
    process = subprocess.run(words, capture_output=True, text=True, env=environment, check=False)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(f"failed: {' '.join(words)}\n{process.stderr}")
    return Run(seconds, process.stdout)


def generate_ratings(talus: Path, folder: Path) -> tuple[Path, Path]:
    """Writes the benchmark's ten million ratings, and returns the training file and the test file."""
    train, test = folder / "train.txt", folder / "test.txt"
    shape = "--rows 72000 --columns 10700 --entries 10000000 --rank 16 --noise 0.6 --test-fraction 0.05"
    run(talus, "generate", "ratings", *shape.split(), "--train", train, "--test", test)
    return train, test


def peak_megabytes(*command: object) -> float:
    """By GNU time, since a direct child would inherit the peak of this process."""
    with tempfile.NamedTemporaryFile("r") as kibibytes:
        run("time", "--format=%M", f"--output={kibibytes.name}", *command)
        return int(kibibytes.read()) * 1024 / 1e6


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |", flush=True)
