"""The exceptions and the warning of the package."""


class Error(ValueError):
    """Bad data, a bad file, or training that has failed. Under MPI, every rank raises it alike."""


class OptionError(Error):
    """A parameter is out of range, or contradicts another."""


class Suspended(Error):
    """Training has stopped at `max_runtime`, and its checkpoint is in place."""


class Note(UserWarning):
    """Something that reading or training has passed over, or has had to choose."""
