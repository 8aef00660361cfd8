"""Multilayer perceptrons."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy.sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._data import Source, matrix_source
from ._frames import Array, exactly
from ._engine import engine
from ._supervised import Supervised


@dataclass(kw_only=True, eq=False, repr=False)
class Network(Supervised):
    """The parameters of both networks.

    hidden : tuple of int
        The widths of the hidden layers. By default there are two, which follow from the data.
    activation : 'relu', 'tanh', 'gelu' or 'identity'
        Of the hidden layers. The first is the default.
    epochs : int
        Passes over all samples. By default they follow from the data, and a validation set may end
        training sooner.
    batch : int
        The samples in a step, over all ranks. By default it follows from the data.
    optimizer : 'adam' or 'sgd'
        They follow PyTorch's AdamW and SGD. The first is the default.
    step, momentum, beta2, weight_decay : float
        By default the momentum is 0.9 and beta2 is 0.999, and the others follow from the data.
    schedule, decay_epochs, decay_factor, warmup_epochs
        How the step falls, and over how many epochs it first rises.
    dropout : float, default 0
        The chance that training silences a hidden unit.
    clip_norm : float, default 0
        Scale down a gradient whose norm is larger.
    precision : 'float', 'bf16' or 'tf32'
        Of the factors in the matrix products of training. The weights keep single precision.
    """

    hidden: Sequence[int] | int | None = None
    activation: Literal["relu", "tanh", "gelu", "identity"] | None = None
    epochs: int | None = None
    batch: int | None = None
    optimizer: Literal["adam", "sgd"] | None = None
    step: float | None = None
    momentum: float | None = None
    beta2: float | None = None
    weight_decay: float | None = None
    schedule: Literal["constant", "step", "cosine", "inverse"] | None = None
    decay_epochs: int | None = None
    decay_factor: float | None = None
    warmup_epochs: float | None = None
    dropout: float | None = None
    clip_norm: float | None = None
    precision: Literal["float", "bf16", "tf32"] | None = None

    _kind = _core.MlpModel
    _dtypes = (np.float64, np.float32)
    _takes_several_labels = True

    @property
    def coefs_(self) -> list[Array]:
        """A copy of each layer's weights, inputs by outputs. Only `standardize=True` scales X first."""
        return [weights.T for weights in self._of_each_layer("weights")]

    @property
    def intercepts_(self) -> list[Array]:
        """A read-only copy of each layer's biases."""
        return self._of_each_layer("biases")

    def _of_each_layer(self, part: str) -> list[Array]:
        check_is_fitted(self)
        return [
            engine.run(partial(getattr(self._model, part), n)) for n in range(len(self._model.widths) - 1)
        ]

    def _in_best_form(self, source: Source, alone: bool = False) -> Source:
        """As with files, rows stay sparse only if they are wide and nearly empty. A GEMM wins otherwise."""
        ranks = None if alone else self.comm
        if source.offsets is not None:
            counts = np.array([source.offsets[-1], source.shape[0]])
            entries, rows = counts if ranks is None else sum(ranks.allgather(counts))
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
        is_rounded = is_rounded if ranks is None else any(ranks.allgather(is_rounded))
        doubles = exactly(dense, np.float64) if is_rounded else None
        return Source(shape=source.shape, floats=floats, doubles=doubles)


@dataclass(kw_only=True, eq=False, repr=False)
class MLPClassifier(ClassifierMixin, Network):
    """A neural network that predicts a class. If y has several columns of 0 and 1, it predicts each.

    loss : 'cross-entropy' or 'binary'
        By default, 'binary' is for several columns of labels.
    class_weight : 'balanced' or dict
        Let every class count the same, or each as much as the dict says.
    """

    loss: Literal["cross-entropy", "binary"] | None = None
    class_weight: Literal["balanced"] | dict[Any, float] | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, test: Any = None) -> "MLPClassifier":
        """Trains on X. `test` is a tuple of X and y, or a frame or a file that has the label."""
        self._adopt(self._fit(X, y, sample_weight, test))
        return self

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`, or with several labels that of each label."""
        return self._predict(X).astype(np.float64)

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

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self._label_values = None
        if model.network()["loss"] == "binary" and model.widths[-1] > 1:
            self._label_values, self.classes_ = self.classes_, np.arange(model.widths[-1])


@dataclass(kw_only=True, eq=False, repr=False)
class MLPRegressor(RegressorMixin, Network):
    """A neural network that predicts one or more quantities, by the squared loss.

    Standardizing applies to y as well, and predictions keep the units of y.
    """

    _classifies = False

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, test: Any = None) -> "MLPRegressor":
        """Trains on X. `test` is a tuple of X and y, or a frame or a file that has the label."""
        self._adopt(self._fit(X, y, sample_weight, test))
        return self

    def predict(self, X: Any) -> Array:
        """A value for each row, or a column for each of several quantities."""
        values = self._predict(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
