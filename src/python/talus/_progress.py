"""What training tells the user while it runs."""

import sys
import threading
import time
import warnings

from ._errors import Note


class Monitor:
    """Takes the notes and the reports of one run, on the engine's thread."""

    def __init__(self, verbose: bool | None, speaks: bool) -> None:
        self.stop = threading.Event()
        self._notes: list[str] = []
        self.history: list[dict[str, float]] = []
        self._redraws = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._shows = speaks and (self._redraws if verbose is None else verbose)
        self._due = time.monotonic() + (0 if verbose else 1)  # by default, a short run stays silent
        self._latest = ""
        self._drawn = ""

    def note(self, text: bytes) -> None:
        self._notes.append(text.decode(errors="replace"))

    def warn(self, stacklevel: int) -> None:
        """Passes on the notes, on the caller's thread."""
        for note in self._notes:
            warnings.warn(note, Note, stacklevel=stacklevel + 1)

    def report(self, steps: int, figures: dict[str, float | None]) -> bool:
        """Returns whether training is to stop."""
        unit = "epoch" if "epoch" in figures else "iteration"
        known = {name: value for name, value in figures.items() if value is not None}
        known[unit] = int(known[unit])
        self.history.append(known)
        if self._shows:
            metrics = [
                f"{name} {value:.5g}" for name, value in known.items() if name not in (unit, "seconds")
            ]
            self._latest = "  ".join([f"{unit} {known[unit]}/{steps}", *metrics])
            if time.monotonic() >= self._due:
                self._draw()
        return self.stop.is_set()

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
