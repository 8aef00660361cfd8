"""Logistic regression."""

import json
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._frames import Array
from ._engine import engine
from ._supervised import Supervised

Scheme = Literal["naive", "ignore", "cyclic", "fractional", "partial-cyclic", "partial-fractional"]


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticRegression(ClassifierMixin, Supervised):
    """Logistic regression for two or more classes. Under MPI, it need not wait for slow ranks.

    It minimises the mean log loss, plus `l2` times the sum of the squared weights, plus `l1` times the
    sum of their magnitudes.

    l2 : float, default 1 / rows, or 0 with `l1`
        The program calls it --lambda. scikit-learn's C is 1 / (2 * l2 * rows).
    l1 : float, default 0
        Above 0, the weights of features that tell too little become exactly 0.
    intercept : bool, default True
        Fit a constant, with no penalty.
    class_weight : 'balanced' or dict
        Let every class count the same, or each as much as the dict says.
    optimizer : 'lbfgs', 'gd' or 'nesterov'
        L-BFGS is the default, and needs no step size.
    iterations, tolerance : int, float
        L-BFGS stops after 1000 iterations, or once the gradient is 1e-7 of the first one.
    step, schedule, decay_iterations, decay_factor
        The step size of 'gd' and 'nesterov', and how it falls.
    stragglers, scheme, group_size, partitions
        With `comm`: how many workers may be slow, and the gradient code that makes up for them.
    timeout : float, default 600
        Seconds to wait for the workers.
    """

    l2: float | None = None
    l1: float | None = None
    intercept: bool | None = None
    class_weight: Literal["balanced"] | dict[Any, float] | None = None
    optimizer: Literal["lbfgs", "gd", "nesterov"] | None = None
    iterations: int | None = None
    tolerance: float | None = None
    step: float | None = None
    schedule: Literal["constant", "step", "cosine", "inverse"] | None = None
    decay_iterations: int | None = None
    decay_factor: float | None = None
    stragglers: int | None = None
    scheme: Scheme | None = None
    group_size: int | None = None
    partitions: int | None = None
    timeout: float | None = None

    _kind = _core.LogregModel
    _dtypes = (np.float64,)

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, test: Any = None
    ) -> "LogisticRegression":
        """Trains on X. `test` is a tuple of X and y, or a frame or a file that has the label."""
        model, fell_short = self._fit(X, y, sample_weight, test)
        self._adopt(model)
        if self.comm is not None:
            self.history_ = self.comm.bcast(self.history_)
        self.n_iter_ = len(self.history_)
        if fell_short:
            advice = "L-BFGS has not converged; try a larger l2, or more iterations"
            warnings.warn(advice, ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> Array:
        """The log odds of the second class, or with more classes a score for each."""
        scores = self._predict(X)[0]
        return scores if len(self.classes_) == 2 else scores.reshape(-1, len(self.classes_))

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`."""
        return self._predict(X)[1]

    def predict(self, X: Any) -> Array:
        """The likeliest class."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def weights_by_name(self) -> dict[str, Array]:
        """The weights of each feature, under names such as 'age' and 'colour=red', and the intercept."""
        check_is_fitted(self)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "weights")
            engine.run(lambda: self._model.write_weights(str(path)))
            rows = [list(json.loads(line).values()) for line in path.read_bytes().splitlines()]
        return {name: np.array(values, dtype=float) for name, *values in rows}

    @property
    def coef_(self) -> Array:
        """A read-only view of the weights: one row, or with more than two classes a row for each."""
        rows = len(self.intercept_)
        return self._model.weights().reshape(rows, -1)

    @property
    def intercept_(self) -> Array:
        """A value for each row of `coef_`."""
        check_is_fitted(self)
        return self._model.intercepts()
