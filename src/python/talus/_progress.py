"""What training tells the user while it runs."""

import json
import sys
import time

from . import _core


class Monitor:
    """Takes the notes and the reports of one run, on the engine's thread."""

    def __init__(self, verbose: bool | None, speaks: bool) -> None:
        self.stop = _core.StopFlag()
        self.notes: list[str] = []
        self.history: list[dict[str, float]] = []
        self._redraws = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._shows = speaks and (self._redraws if verbose is None else verbose)
        self._due = time.monotonic() + (0 if verbose else 1)  # by default, a short run stays silent
        self._latest = ""
        self._drawn = ""

    def note(self, text: str) -> None:
        self.notes.append(text)

    def report(self, steps: int, event: str) -> None:
        """Takes a line of the log."""
        figures = json.loads(event)
        known = {name: value for name, value in figures.items() if isinstance(value, int | float)}
        self.history.append(known)
        if self._shows:
            unit, measures = figures["event"], ("objective", "train_", "test_", "validation_")
            metrics = [f"{name} {value:.5g}" for name, value in known.items() if name.startswith(measures)]
            self._latest = "  ".join([f"{unit} {known[unit]}/{steps}", *metrics])
            if time.monotonic() >= self._due:
                self._draw()

    def finish(self) -> None:
        if self._drawn and self._drawn != self._latest:
            self._draw()
        if self._drawn and self._redraws:
            print(file=sys.stderr)

    def _draw(self) -> None:
        line = "\r" + self._latest.ljust(len(self._drawn)) if self._redraws else self._latest + "\n"
        print(line, end="", file=sys.stderr, flush=True)
        self._drawn = self._latest
        self._due = time.monotonic() + 0.25
