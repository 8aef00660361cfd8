"""Matrix factorization, logistic regression and neural networks, on threads, MPI ranks and GPUs."""

# The Parquet library of pyarrow exports parts of its own OpenSSL. If the system's were first loaded
# together with it, the two would mix, and crash.
import hashlib  # noqa: F401

from ._core import version
from ._errors import Error, Note, OptionError, Suspended
from ._factorization import MatrixFactorization
from ._files import load
from ._logistic import LogisticRegression
from ._networks import MLPClassifier, MLPRegressor

__all__ = [
    "Error",
    "LogisticRegression",
    "MLPClassifier",
    "MLPRegressor",
    "MatrixFactorization",
    "Note",
    "OptionError",
    "Suspended",
    "load",
    "version",
]
__version__: str = version().split()[1]

for _public in (
    Error,
    Note,
    OptionError,
    Suspended,
    LogisticRegression,
    MatrixFactorization,
    MLPClassifier,
    MLPRegressor,
):
    _public.__module__ = __name__  # which is what pickles then refer to
