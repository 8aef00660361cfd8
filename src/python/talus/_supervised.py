"""What logistic regression and the networks share: features, labels and classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ._data import Source, are_integers, is_path, matrix_source, paths_in
from ._frames import Array, Column, columns_of, exactly, is_frame, names_of, labels_of
from ._engine import agree, engine
from ._errors import Error, OptionError
from ._estimator import Estimator
from ._progress import Monitor


def _is_table(X: Any) -> bool:
    """Whether X is a frame that has more to it than an array of numbers."""
    return is_frame(X) and (
        any(isinstance(name, str) for name in labels_of(X))
        or any(dtype.kind not in "fiu" for dtype in X.dtypes)
        or bool(X.isna().to_numpy().any())
    )


def _name_numbered_columns(X: Any, settings: dict[str, Any]) -> None:
    """In a frame whose columns have numbers for names, a number among the settings is such a name."""
    names = {str(own): name for own, name in zip(labels_of(X), names_of(X), strict=True)}
    for key in ("drop", "numeric"):
        settings[key] = settings[key] and [names.get(item, item) for item in settings[key]]
    for key in ("label", "weights"):
        settings[key] = settings[key] and ",".join(names.get(item, item) for item in settings[key].split(","))


def _new_name(wish: object, frame: list[Column]) -> str:
    name = wish if isinstance(wish, str) and wish.isidentifier() else "label"
    while name.lower() in (column.name.lower() for column in frame):
        name += "_"
    return name


def classes_named(names: list[str]) -> Array:
    """The classes of a model that was trained on a file."""
    if are_integers(names):
        return np.array([int(name) for name in names])
    if names == ["False", "True"]:
        return np.array([False, True])
    try:
        numbers = np.array([float(name) for name in names])
    except ValueError:
        return np.array(names)
    return numbers if (np.diff(numbers) > 0).all() and np.isfinite(numbers).all() else np.array(names)


@dataclass(kw_only=True, eq=False, repr=False)
class Supervised(Estimator):
    """The parameters of logistic regression and of the networks.

    X may be an array or a SciPy sparse matrix of finite numbers. A frame of pandas, polars or pyarrow,
    or the path of a file, may also have words, dates and missing values. The model remembers how those
    became features. After a fit with `comm`, every rank has the whole model, and can use it alone.

    standardize : bool
        By default, features count as if they had mean 0 and deviation 1, but indicators and sparse
        features are not magnified. True makes no exception, and False scales nothing.
    label, weights : str
        The columns of a frame or a file that hold the label and each row's weight, in place of y and
        `sample_weight`. By default the label is the column named label, target or class, or the last.
    drop, numeric : list of str
        Columns to pass over, and columns that hold numbers even under `one_hot` or if they look
        like ids. A number counts the columns from 1, unless a column of the frame has that number
        for its name.
    one_hot : bool, default False
        Take every column for categories.
    interactions : 1 or 2
        2 adds a feature for each pair of categories.
    first_index : 0 or 1
        Of the features in a LIBSVM file. By default it is detected.
    """

    standardize: bool | None = None
    label: str | int | Sequence[str] | None = None
    weights: str | int | None = None
    drop: Sequence[str | int] | None = None
    numeric: Sequence[str | int] | None = None
    one_hot: bool = False
    interactions: int = 1
    first_index: int | None = None

    _dtypes: ClassVar[tuple[type, ...]]  # of dense features; others become the first
    _classifies: ClassVar[bool] = True
    _takes_several_labels: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fit(self, X: Any, y: Any, sample_weight: Any, test: Any) -> Any:
        """Returns what `train` of the bindings does."""
        is_pair = isinstance(test, tuple) or (
            isinstance(test, list) and len(test) == 2 and not paths_in(test)
        )
        test_X, test_y = test if is_pair else (test, None)
        self._begin_fit(X=X, y=y, sample_weight=sample_weight, test=test_X, test_y=test_y)
        self._classes: Array | None = None
        self._table_names: list[str] | None = None
        self._has_columns = bool(paths_in(X)) or self._on_any_rank(_is_table(X))
        settings = {**self._settings(), "classifies": self._classifies}
        train = self._labelled_source(X, y, sample_weight, settings, True)
        if test is None:
            return self._train(settings, train, None)
        return self._train(
            settings, train, self._labelled_source(test_X, test_y, None, dict(settings), False)
        )

    def _on_any_rank(self, holds: bool) -> bool:
        return holds if self.comm is None else any(self.comm.allgather(holds))

    def _labelled_source(
        self, X: Any, y: Any, weights: Any, settings: dict[str, Any], trains: bool
    ) -> Source:
        if paths := paths_in(X):
            if (
                weights is not None
                or isinstance(settings.get("class_weight"), dict)
                or not (y is None or is_path(y))
            ):
                raise Error("with a file, y can only be the path of its labels, and weights only a column")
            return Source(paths=paths, labels_path="" if y is None else paths_in(y)[0])
        source, y, weights = agree(self.comm, lambda: self._checked(X, y, weights, settings, trains))
        source = self._in_best_form(source)
        if y is None:
            return source
        outputs = y.shape[1] if y.ndim == 2 else 1
        source.labels = exactly(self._coded(y, source, trains), np.float64).reshape(len(y), outputs)
        if trains and isinstance(by_class := settings.get("class_weight"), dict):
            weights = self._class_weights(by_class, y.reshape(len(y), outputs)) * (
                1 if weights is None else weights
            )
            settings["class_weight"] = None
        source.weights = None if weights is None else exactly(weights, np.float64)
        if source.frame is not None:
            self._move_labels_into_frame(source, source.frame, settings)
        return source

    def _class_weights(self, by_class: dict[Any, float], y: Array) -> Array:
        """Of each row. As in scikit-learn, the dict may have further classes if it has all of y's."""
        classes = [] if self._classes is None else self._classes.tolist()
        if (unknown := set(by_class) - set(classes)) and set(classes) - set(by_class):
            raise OptionError(
                f"class_weight names {sorted(map(str, unknown))}, but the classes are {classes}"
            )
        factors = np.array([by_class.get(label, 1.0) for label in y.ravel().tolist()])
        return factors.reshape(y.shape).prod(axis=1)

    def _checked(
        self, X: Any, y: Any, weights: Any, settings: dict[str, Any], trains: bool
    ) -> tuple[Source, Any, Any]:
        """The features as a Source, and the labels and the weights as arrays. On this rank alone."""
        source = self._features(X, trains)
        if (
            trains
            and source.frame is None
            and any(settings[n] for n in ("label", "weights", "drop", "one_hot"))
        ):
            raise OptionError(
                "label, weights, drop and one_hot are for frames with named columns, and for files"
            )
        if trains and source.frame is not None:
            _name_numbered_columns(X, settings)
        for name, other, given in (("label", "y", y), ("weights", "sample_weight", weights)):
            if trains and settings[name] and given is not None:
                raise OptionError(f"give {name} or {other}, not both")
        if y is None:
            if source.frame is None:
                raise Error(f"{type(self).__name__} requires y to be passed, but the target y is None")
            if weights is not None or isinstance(settings.get("class_weight"), dict):
                raise Error("sample_weight, and class_weight as a dict, need y; see also weights")
            return source, None, None
        if trains:
            self._label_names = labels_of(y) if is_frame(y) else [getattr(y, "name", None)]
        if hasattr(y, "isna") and y.isna().to_numpy().any():
            raise Error("y has missing values, such as NaN; leave out those rows")
        least = {"ensure_min_samples": 0, "ensure_2d": False}
        y = y.toarray() if scipy.sparse.issparse(y) else y
        y = check_array(y, dtype=None if self._classifies else np.float64, input_name="y", **least)
        y = (
            np.array(y.tolist())
            if y.dtype == object and len({type(v) for v in y.flat}) == 1 and isinstance(y.flat[0], str)
            else y
        )
        if not self._takes_several_labels or (self._classifies and y.ndim == 2 and y.shape[1] == 1):
            y = column_or_1d(y, warn=True)
        if self._classifies and len(y) > 0:
            check_classification_targets(y)
            if y.dtype.kind in "iu" and max(int(y.max()), -int(y.min())) > 2**53:
                raise Error("y has classes that are too large for a float; give them as strings")
        if weights is not None:
            weights = column_or_1d(
                check_array(weights, dtype=np.float64, input_name="sample_weight", **least)
            )
            if self.comm is None and not weights.any():
                raise Error("sample_weight must have a weight that is not zero")
        check_consistent_length(np.empty(source.shape[0], dtype=bool), y, weights)
        return source, y, weights

    def _features(self, X: Any, trains: bool) -> Source:
        if paths := paths_in(X):
            return Source(paths=paths)
        if is_frame(X) and self._has_columns:
            if trains:
                validate_data(self, X, skip_check_array=True)
                self._table_names = names_of(X)
            return Source(frame=columns_of(X, names_of(X)), shape=X.shape)
        if self._table_names is not None and not scipy.sparse.issparse(X):
            X = check_array(X, dtype=None, ensure_all_finite=False)
            validate_data(self, X, skip_check_array=True, reset=False)
            return Source(frame=columns_of(X, self._table_names), shape=X.shape)
        dtype = np.float64 if scipy.sparse.issparse(X) else self._dtypes
        least = 1 if self.comm is None else 0
        return matrix_source(
            validate_data(self, X, reset=trains, accept_sparse="csr", dtype=dtype, ensure_min_samples=least)
        )

    def _in_best_form(self, source: Source, alone: bool = False) -> Source:
        return source

    def _coded(self, y: Array, source: Source, trains: bool) -> Array:
        """Numbers stay as they are. Words become their places in `source.label_names`."""
        if not self._classifies:
            return y
        classes = np.unique(y)
        if self.comm is not None:
            classes = np.unique(
                np.concatenate([part for part in self.comm.allgather(classes) if len(part)] or [classes])
            )
        if trains:
            if len(classes) == 1:
                raise Error(f"y has only one class, {classes.tolist()[0]!r}, but two are needed")
            self._classes = classes
        if classes.dtype.kind in "fiu":
            return y
        source.label_names = [str(label) for label in classes.tolist()]
        return np.searchsorted(classes, y.astype(classes.dtype))

    def _move_labels_into_frame(self, source: Source, frame: list[Column], settings: dict[str, Any]) -> None:
        assert source.labels is not None
        first = len(frame)
        wishes = self._label_names + [None] * source.labels.shape[1]
        for wish, values in zip(wishes, source.labels.T, strict=False):
            frame.append(Column(_new_name(wish, frame), exactly(values, np.float64)))
        settings["label"] = ",".join(column.name for column in frame[first:])
        if source.weights is not None:
            settings["weights"] = _new_name("sample_weight", frame)
            frame.append(Column(settings["weights"], source.weights))
        source.labels = source.weights = None

    def _adopt(self, model: Any) -> None:
        alone = engine.context()
        super()._adopt(engine.run(lambda: model.with_context(alone)))
        if not hasattr(self, "_has_columns"):  # as after `load`
            self._has_columns, self._table_names, self._classes = True, None, None
        if not self._classifies:
            return
        names, given = model.classes, self._classes
        self.classes_ = classes_named(names)
        if given is not None and given.dtype.kind in "fiu":
            self.classes_ = self.classes_.astype(given.dtype)
        elif given is not None:
            self.classes_ = self.classes_ if given.dtype == bool else np.array(names)

    def _predict(self, X: Any) -> Any:
        check_is_fitted(self)
        source = self._in_best_form(self._features(X, False), alone=True)
        context, settings = engine.context(), self._settings()
        monitor = Monitor(verbose=False, speaks=False)
        result = engine.run(lambda: self._model.predict(context, settings, source, monitor))
        monitor.warn(stacklevel=3)
        return result
