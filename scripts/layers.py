#!/usr/bin/env python3
"""Checks that the folders of a source tree include each other in one direction only.

Usage: layers.py SOURCE_FOLDER
"""

import itertools
import re
import sys
from pathlib import Path

import graphlib

# What each module may include, besides itself, is in the rows below its own.
LAYERS = [
    "python c",
    "mf logreg mlp",
    "store coding optim collectives",
    "train",
    "data",
    "io",
    "runtime",
    "comm",
    "network",
    "blas",
    "machine",
    "core",
]


def faults(root: Path) -> list[str]:
    depth = {module: row for row, modules in enumerate(LAYERS) for module in modules.split()}
    includers: dict[Path, dict[Path, str]] = {}  # for each folder and one that it includes, an example
    found = []
    for file in sorted(root.rglob("*.[ch]pp")):
        source = file.relative_to(root)
        for name in re.findall(r'^#include "(.*/.*)"', file.read_text(encoding="utf-8"), re.MULTILINE):
            own, other = source.parts[0], Path(name).parts[0]
            example = f"{source} includes {name}"
            if own not in depth or (own != other and depth.get(other, -1) <= depth[own]):
                found.append(f"{example}, whose module is not below its own")
            if Path(name).parent != source.parent:
                includers.setdefault(source.parent, {}).setdefault(Path(name).parent, example)
    try:
        graphlib.TopologicalSorter(includers).prepare()
    except graphlib.CycleError as error:
        steps = (includers[folder][included] for included, folder in itertools.pairwise(error.args[1]))
        found.append("folders include each other in a circle: " + "; ".join(steps))
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
