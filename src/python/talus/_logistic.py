"""Logistic regression."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._frames import Array
from ._parameters import LogisticParameters
from ._supervised import Supervised


class LogisticRegression(ClassifierMixin, Supervised, LogisticParameters):
    """Logistic regression for two or more classes. Under MPI, it need not wait for slow ranks.

    It minimises the mean log loss, plus `l2` times the sum of the squared weights, plus `l1` times the
    sum of their magnitudes. The program calls `l2` --lambda, and scikit-learn's C is 1 / (2 * l2 * rows).
    """

    _kind = _core.LogregModel
    _dtypes = (np.float64,)

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, test: Any = None
    ) -> "LogisticRegression":
        """Trains on X. `test` is a tuple of X and y, or a frame or a file that has the label."""
        self._fit(X, y, sample_weight, test)
        self.n_iter_ = len(self.history_)
        return self

    def decision_function(self, X: Any) -> Array:
        """The log odds of the second class, or with more classes a score for each."""
        scores = self._predict(X, False)
        return scores if len(self.classes_) == 2 else scores.reshape(-1, len(self.classes_))

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`."""
        return self._predict(X, True)

    def predict(self, X: Any) -> Array:
        """The likeliest class."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def weights_by_name(self) -> dict[str, Array]:
        """The weights of each feature, under names such as 'age' and 'colour=red', and the intercept."""
        check_is_fitted(self)
        return {name: np.array(values) for name, values in self._model.weights_by_name().items()}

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
