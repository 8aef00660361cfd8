"""A figure of Talus beside a peer's and a limit, as a table row and as a bar."""

import argparse
import statistics
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from timing import run

HEADER = ["", "Talus", "Peer", "", "Advantage", "Limit"]


@dataclass
class Setting:
    args: argparse.Namespace
    scratch: Path

    def talus(self, *words: object, as_ranks: bool = False) -> list[object]:
        """A command that uses the cores as threads or as ranks, and logs to its output."""
        launcher = ["mpirun", "-n", self.args.cores] if as_ranks else []
        threads = 1 if as_ranks else self.args.cores
        return [*launcher, self.args.talus, *words, "--threads", threads, "--log", "-"]

    def bench(self, *words: object, as_ranks: bool = False) -> dict[str, Any]:
        return run(*self.talus("bench", *words, as_ranks=as_ranks)).events("done")[0]

    def peak_flops(self) -> float:
        return 1e9 * float(self.bench("peak")["gflops"])


@dataclass
class Row:
    name: str
    peer: str
    more_is_better: bool
    label: str = ""  # in the plot; a row without one is not drawn
    ours: list[float] = field(default_factory=list)
    theirs: list[float] = field(default_factory=list)
    limits: list[float] = field(default_factory=list)

    def add(self, ours: float, theirs: float, limit: float | None = None) -> None:
        self.ours.append(ours)
        self.theirs.append(theirs)
        self.limits += [] if limit is None else [limit]

    def advantages(self) -> list[float]:
        pairs = zip(self.ours, self.theirs, strict=True)
        return [a / b if self.more_is_better else b / a for a, b in pairs]

    def cells(self) -> list[str]:
        def median(values: list[float]) -> str:
            return f"{float(f'{statistics.median(values):.3g}'):g}" if values else ""

        ratios = self.advantages()
        spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        return [self.name, median(self.ours), median(self.theirs), self.peer, spread, median(self.limits)]


def plot(rows: list[Row]) -> str:
    """An SVG with a bar for each median advantage, and a line at the peers' speed."""
    bars = [(row, statistics.median(row.advantages())) for row in rows if row.label]
    left, width, pitch, top = 290, 400, 26, 36
    unit = width / max(1, *(ratio for _, ratio in bars))
    bottom = top + pitch * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 60}" height="{bottom + 28}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="22" font-weight="bold">Times as fast as the peer</text>',
    ]
    for n, (row, ratio) in enumerate(bars):
        y, name = top + pitch * n, escape(f"{row.label} ({row.peer})")
        parts += [
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{name}</text>',
            f'<rect x="{left}" y="{y}" width="{ratio * unit:.0f}" height="19" fill="#4a86c5"/>',
            f'<text x="{left + ratio * unit + 6:.0f}" y="{y + 14}">{ratio:.1f}</text>',
        ]
    return "\n".join(
        [
            *parts,
            f'<path d="M{left + unit:.0f} {top - 4}V{bottom}" stroke="black" stroke-dasharray="3"/>',
            f'<text x="{left + unit:.0f}" y="{bottom + 16}" text-anchor="middle">the peer</text>',
            "</svg>\n",
        ]
    )
