#!/usr/bin/env python3
"""Runs clang-tidy on all that build/ compiles, and on the simulator: tidy.py CACHE_FOLDER JOBS

Nearly all of clang-tidy's time goes into the headers of Kokkos and CLI11, so the files of a folder
are checked as one unit, as far as their private names differ. Passes are remembered by content.
"""

import hashlib
import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass
class Unit:
    folder: Path
    command: list[str]
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def private_names(file: Path) -> set[str]:
    private = "".join(re.findall(r"^namespace \{$(.*?)^\} // namespace$", file.read_text(), re.M | re.S))
    declared = re.findall(
        r"^(?!template|TEST|TYPED)\w[^(={\n]*?(\w+) ?(?:[(={]|: public|final)", private, re.M
    )
    return set(declared) | ({"main"} if "int main(" in file.read_text() else set())


def commands(build: str) -> list[dict[str, str]]:
    entries = json.loads((ROOT / build / "compile_commands.json").read_text())
    return [entry for entry in entries if not entry["file"].endswith(".f90")]


def sources() -> Iterator[tuple[Path, list[str]]]:
    """Each file that is compiled, by itself or within a unit of CMake's, and its command."""
    simulator = [e for e in commands("build-simulation") if "/apps/simulation/" in e["file"]]
    shapes = [e for e in commands("build-shapes") if "/tests/shapes/" in e["file"]]
    for entry in commands("build") + simulator + shapes:
        file, words = Path(entry["file"]), shlex.split(entry["command"])
        united = re.findall(r'#include "(.*)"', file.read_text()) if file.parent.name == "Unity" else [file]
        ours = [Path(source) for source in united if Path(source).is_relative_to(ROOT)]  # and not nanobind's
        yield from ((source, words[: words.index("-o")]) for source in ours)


def units() -> list[Unit]:
    found: list[Unit] = []
    for file, command in sources():
        fresh, names = Unit(file.parent, command), private_names(file)
        fitting = (
            u for u in found if (u.folder, u.command) == (fresh.folder, fresh.command) and not u.names & names
        )
        unit = next(fitting, fresh)
        if unit is fresh:
            found.append(unit)
        unit.files.append(file)
        unit.names |= names
    return found


def passes(unit: Unit, cache: Path) -> bool:
    source = ROOT / "build/tidy" / f"{unit.folder.parent.name}_{unit.folder.name}_{unit.files[0].name}"
    source.parent.mkdir(exist_ok=True)
    source.write_text("".join(f'#include "{file}" // NOLINT\n' for file in unit.files))
    text = subprocess.run(
        [*unit.command, "-E", "-C", "-P", str(source)], capture_output=True, check=True
    ).stdout
    checks = (ROOT / ".clang-tidy").read_bytes()
    stamp = cache / hashlib.sha256(checks + text.replace(bytes(ROOT), b"")).hexdigest()
    if stamp.exists():
        return True
    # SimGrid's mpi.h declares a Context of its own.
    exempt = ["--checks=-bugprone-forward-declaration-namespace"] if unit.folder.name == "simulation" else []
    command = ["clang-tidy-19", "--quiet", *exempt, str(source), "--", "-w", *unit.command[1:]]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


if __name__ == "__main__":
    stamps = Path(sys.argv[1])
    stamps.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        sys.exit(0 if all(list(pool.map(lambda unit: passes(unit, stamps), units()))) else 1)
