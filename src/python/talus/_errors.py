"""The exceptions and the warning of the package."""

import inspect
import warnings

from sklearn.exceptions import ConvergenceWarning


class Error(ValueError):
    """Bad data, a bad file, or training that has failed. Under MPI, every rank raises it alike."""


class OptionError(Error):
    """A parameter is out of range, or contradicts another."""


class Suspended(Error):
    """Training has stopped at `max_runtime`, and its checkpoint is in place."""


class Note(UserWarning):
    """Something that reading or training has passed over, or has had to choose."""


class NotConverged(Note, ConvergenceWarning):
    """A note that scikit-learn's filters know too."""


def warn(notes: list[str], aloud: bool = True) -> None:
    """Passes them on as warnings about the line that has called the package.

    Unless `aloud`, only those count that the filters turn into errors.
    """
    if not aloud:
        with warnings.catch_warnings(record=True):
            return warn(notes)
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for note in notes:
        kind = NotConverged if note.startswith("L-BFGS has not converged") else Note
        warnings.warn(note, kind, stacklevel=level)
