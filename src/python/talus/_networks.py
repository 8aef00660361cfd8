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
from ._data import Array, Source, matrix_source
from ._engine import engine
from ._supervised import Supervised


@dataclass(kw_only=True, eq=False, repr=False)
class Network(Supervised):
    """The parameters of both networks.

    hidden : tuple of int, default (256, 128)
        The widths of the hidden layers.
    activation : 'relu', 'tanh', 'gelu' or 'identity'
        Of the hidden layers.
    epochs, batch : int, default 10 and 128
        Passes over the samples, and the samples in a step over all ranks.
    optimizer : 'adam' or 'sgd'
        They follow PyTorch's AdamW and SGD.
    step, momentum, beta2, weight_decay : float
        By default 0.001 (0.01 for 'sgd'), 0.9, 0.999 and 0.
    schedule, decay_epochs, decay_factor, warmup_epochs
        How the step falls, and over how many epochs it first rises.
    dropout : float, default 0
        The chance that training silences a hidden unit.
    clip_norm : float, default 0
        Scale down a gradient whose norm is larger.
    precision : 'float', 'bf16' or 'tf32'
        Of the factors in the matrix products of training. The weights keep single precision.
    """

    hidden: Sequence[int] | int = (256, 128)
    activation: Literal["relu", "tanh", "gelu", "identity"] = "relu"
    epochs: int = 10
    batch: int = 128
    optimizer: Literal["adam", "sgd"] = "adam"
    step: float | None = None
    momentum: float | None = None
    beta2: float | None = None
    weight_decay: float = 0
    schedule: Literal["constant", "step", "cosine", "inverse"] = "constant"
    decay_epochs: int | None = None
    decay_factor: float | None = None
    warmup_epochs: float = 0
    dropout: float = 0
    clip_norm: float = 0
    precision: Literal["float", "bf16", "tf32"] = "float"

    _kind = _core.MlpModel
    _dtype = np.float32
    _takes_several_labels = True

    @property
    def coefs_(self) -> list[Array]:
        """A copy of each layer's weights, inputs by outputs. `standardize` scales the inputs first."""
        return [weights.T for weights in self._of_each_layer("weights")]

    @property
    def intercepts_(self) -> list[Array]:
        """A read-only view of each layer's biases."""
        return self._of_each_layer("biases")

    def _of_each_layer(self, part: str) -> list[Array]:
        check_is_fitted(self)
        return [
            engine.run(partial(getattr(self._model, part), n)) for n in range(len(self._model.widths) - 1)
        ]

    def _in_best_form(self, source: Source, alone: bool = False) -> Source:
        """As with files, rows stay sparse only if they are wide and nearly empty. A GEMM wins otherwise."""
        if source.offsets is None:
            return source
        counts = np.array([source.offsets[-1], source.shape[0]])
        entries, rows = counts if alone or self.comm is None else sum(self.comm.allgather(counts))
        if source.shape[1] >= 2048 and entries <= 0.02 * rows * source.shape[1]:
            return source
        matrix = scipy.sparse.csr_matrix(
            (source.doubles, source.columns, source.offsets), source.shape, np.float32
        )
        return matrix_source(matrix.toarray())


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

    `standardize` applies to y as well, and predictions keep the units of y.
    """

    _classifies = False

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, test: Any = None) -> "MLPRegressor":
        """Trains on X. `test` is a tuple of X and y, or a frame or a file that has the label."""
        self._adopt(self._fit(X, y, sample_weight, test))
        return self

    def predict(self, X: Any) -> Array:
        """A value for each row, or a column for each of several quantities."""
        values = self._predict(X).astype(np.float64)
        return values[:, 0] if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
