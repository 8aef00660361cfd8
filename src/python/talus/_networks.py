"""Multilayer perceptrons."""

import os
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._data import Source, matrix_source
from ._engine import Ranks, engine
from ._errors import Error, OptionError
from ._estimator import FilePath, Settings
from ._frames import Array, exactly
from ._parameters import ClassifierParameters, RegressorParameters
from ._supervised import Supervised

N = TypeVar("N", bound="Network")


class Network(Supervised):
    """What both networks share. Their `coefs_` and `intercepts_` take X and give y in their own units.

    A network with a logarithm or with branches has neither, but `export` describes any.
    """

    _kind = _core.MlpModel
    _dtypes = (np.float64, np.float32)
    _takes_several_labels = True
    _parts: Any = None  # the optimiser and the rows of `partial_fit`
    _earlier: Any = None  # during that call, the estimator as it was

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
        means, factors, *_ = self._model.scaling()
        return np.array(means), np.array(factors)

    @property
    def ranges_(self) -> Array:
        """A row for each feature, with its lowest and its highest value in training, or infinities."""
        check_is_fitted(self)
        return np.array(self._model.ranges() or [(-np.inf, np.inf)] * self._model.widths[0])

    def in_range(self, X: Any) -> Array:
        """For each row, whether all its features lie within `ranges_`."""
        return self._predict(X, "in_range")

    def jacobian(self, X: Any) -> Array:
        """The derivative of each quantity or probability by each feature: rows x outputs x features."""
        derivatives = self._predict(X, "jacobian")
        return derivatives.reshape(len(derivatives), -1, self._model.widths[0])

    def export(self, path: FilePath) -> None:
        """Writes an ONNX file, which takes the features and gives the quantities or the probabilities."""
        check_is_fitted(self)
        engine.run(lambda: self._model.export(os.fspath(path)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_parts"}

    def _trainer(self) -> Any:
        return self._parts or self._kind

    def _start_wanted(self) -> Any:
        return super()._start_wanted() if self._earlier is None else self._earlier

    def _fit_whole(self: N, X: Any, y: Any, sample_weight: Any, test: Any) -> N:
        self.__dict__.pop("_parts", None)
        self._fit(X, y, sample_weight, test)
        return self

    def _fit_part(self: N, X: Any, y: Any, sample_weight: Any, classes: Array | None) -> N:
        """If it fails, the estimator stays as it was."""
        before = dict(vars(self))
        X = X.toarray() if scipy.sparse.issparse(X) else X
        try:
            if hasattr(self, "_model"):
                self._features(X, False)
                self._earlier = self._as_start()
            self._parts = self._parts or _core.MlpParts()
            self._fit(X, y, sample_weight, None, classes)
        except BaseException:
            self.__dict__ = before
            raise
        self.__dict__.pop("_earlier", None)
        return self

    def _layers(self) -> list[list[Array]]:
        """In double precision, which keeps the bias for a column that lies far from 0."""
        means, factors = self.scaling_
        if any(self._model.scaling()[3:]):
            raise AttributeError("weights alone cannot describe a logarithm; see export, or log_scale='none'")
        try:
            stored = engine.run(self._model.layers)
        except Error as error:
            raise AttributeError(str(error)) from None
        layers = [[w.T.astype(np.float64), b.astype(np.float64)] for w, b in stored]
        layers[0][0] *= factors[:, None]
        layers[0][1] -= means @ layers[0][0]
        layers[-1][1] += self._model.scaling()[2] or 0
        return layers

    def _train(self, settings: Settings, train: Source, test: Source | None, start: Any, *more: Any) -> Any:
        usual = "cross-entropy" if self._classifies else "squared"
        loss = settings.setdefault("loss", [usual if start is None else start.network()["loss"]])
        if self._classifies == (loss == ["squared"]) or (
            start is not None and self._classifies != bool(start.classes)
        ):
            raise OptionError(
                "the squared loss is for MLPRegressor, and the others are for MLPClassifier; "
                "see loss and init_model"
            )
        if self._parts is not None and self._classes is not None:
            numbers = self._classes.dtype.kind in "fiu"
            settings["classes"] = [
                str(c).removesuffix(".0" if numbers else "") for c in self._classes.tolist()
            ]
        return super()._train(settings, train, test, start, *more)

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
        return self._fit_whole(X, y, sample_weight, test)

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> "MLPClassifier":
        """As that of MLPRegressor. The first call needs all `classes`, if its y lacks some."""
        if hasattr(self, "_model"):
            classes = self.classes_ if self._label_values is None else self._label_values
        elif np.ndim(y) == 2 and np.shape(y)[1] > 1:
            classes = None  # which scikit-learn would take for the numbers of the columns
        return self._fit_part(X, y, sample_weight, None if classes is None else np.unique(classes))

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
        return self._fit_whole(X, y, sample_weight, test)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "MLPRegressor":
        """Adds these rows to those of the earlier calls, and trains further on all of them.

        The optimiser keeps its state. After `fit`, `load` or pickling, it has the weights alone.
        """
        return self._fit_part(X, y, sample_weight, None)

    def predict(self, X: Any) -> Array:
        """A value for each row, or a column for each of several quantities."""
        values = self._predict(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
