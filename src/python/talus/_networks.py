"""Multilayer perceptrons."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._data import Source, matrix_source
from ._engine import Ranks, engine
from ._errors import OptionError
from ._estimator import Settings
from ._frames import Array, exactly
from ._parameters import ClassifierParameters, RegressorParameters
from ._supervised import Supervised


class Network(Supervised):
    """What both networks share. Their `coefs_` and `intercepts_` take X and give y in their own units."""

    _kind = _core.MlpModel
    _dtypes = (np.float64, np.float32)
    _takes_several_labels = True

    @property
    def coefs_(self) -> list[Array]:
        """A copy of each layer's weights, inputs by outputs. The first has the scaling in it."""
        return [weights for weights, _ in self._layers()]

    @property
    def intercepts_(self) -> list[Array]:
        """Likewise of each layer's biases."""
        return [biases for _, biases in self._layers()]

    @property
    def scaling_(self) -> tuple[Array, Array]:
        """The mean and the factor of each feature. Training has seen (x - mean) * factor."""
        check_is_fitted(self)
        means, factors, _ = self._model.scaling()
        return np.array(means), np.array(factors)

    def _layers(self) -> list[list[Array]]:
        """In double precision, which keeps the bias for a column that lies far from 0."""
        means, factors = self.scaling_
        layers = [[w.T.astype(np.float64), b.astype(np.float64)] for w, b in engine.run(self._model.layers)]
        layers[0][0] *= factors[:, None]
        layers[0][1] -= means @ layers[0][0]
        layers[-1][1] += self._model.scaling()[2] or 0
        return layers

    def _train(self, settings: Settings, train: Source, test: Source | None, start: Any) -> Any:
        usual = "cross-entropy" if self._classifies else "squared"
        loss = settings.setdefault("loss", [usual if start is None else start.network()["loss"]])
        if self._classifies == (loss == ["squared"]) or (
            start is not None and self._classifies != bool(start.classes)
        ):
            raise OptionError(
                "the squared loss is for MLPRegressor, and the others are for MLPClassifier; "
                "see loss and init_model"
            )
        return super()._train(settings, train, test, start)

    def _in_best_form(self, source: Source) -> Source:
        """As with files, rows stay sparse only if they are wide and nearly empty. A GEMM wins otherwise."""
        if source.offsets is not None:
            counts = np.array([source.offsets[-1], source.shape[0]])
            entries, rows = sum(self._ranks.allgather(counts))
            if source.shape[1] >= 2048 and entries <= 0.02 * rows * source.shape[1]:
                return source
            matrix = scipy.sparse.csr_matrix((source.doubles, source.columns, source.offsets), source.shape)
            source = matrix_source(matrix.toarray())
        dense = source.floats if source.doubles is None else source.doubles
        if dense is None:
            return source
        # The doubles stay beside the floats if they have more digits, which standardizing may need.
        with np.errstate(over="ignore"):
            floats = exactly(dense, np.float32)
        is_rounded = dense is not floats and bool((floats != dense).any())
        is_rounded = any(self._ranks.allgather(is_rounded))
        doubles = exactly(dense, np.float64) if is_rounded else None
        return Source(shape=source.shape, floats=floats, doubles=doubles)


class MLPClassifier(ClassifierMixin, Network, ClassifierParameters):
    """A neural network that predicts a class. If y has several columns of 0 and 1, it predicts each."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, test: Any = None) -> "MLPClassifier":
        """Trains on X. `test` is a tuple of X and y, or a frame or a file that has the label."""
        self._fit(X, y, sample_weight, test)
        return self

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`, or with several labels that of each label."""
        shares = self._predict(X).astype(np.float64)  # which sum to 1 in single precision only
        return shares if self._label_values is not None else shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Array:
        """The likeliest class, or with several labels a column for each."""
        probabilities = self._predict(X)
        if self._label_values is not None:
            return self._label_values[(probabilities > 0.5).astype(int)]
        return self.classes_[probabilities.argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _adopt(self, model: Any, ranks: Ranks) -> None:
        super()._adopt(model, ranks)
        self._label_values = None
        if model.network()["loss"] == "binary" and model.widths[-1] > 1:
            self._label_values, self.classes_ = self.classes_, np.arange(model.widths[-1])


class MLPRegressor(RegressorMixin, Network, RegressorParameters):
    """A neural network that predicts one or more quantities, by the squared loss.

    Standardizing applies to y as well, and predictions keep the units of y.
    """

    _classifies = False

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, test: Any = None) -> "MLPRegressor":
        """Trains on X. `test` is a tuple of X and y, or a frame or a file that has the label."""
        self._fit(X, y, sample_weight, test)
        return self

    def predict(self, X: Any) -> Array:
        """A value for each row, or a column for each of several quantities."""
        values = self._predict(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
