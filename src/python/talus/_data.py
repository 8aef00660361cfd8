"""Describes paths, frames and arrays in the few forms that the bindings take."""

import os
import re
import sys
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ._errors import Error

Array: TypeAlias = NDArray[Any]
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


class Column(NamedTuple):
    name: str
    values: Array  # numbers, or with `words` the places of a word, where -1 is missing
    words: list[str] | None = None
    is_category: bool = False  # even though the words are numbers


@dataclass
class Source:
    """Has `paths`, or a `frame`, or a matrix. Its arrays are contiguous, and of the exact types."""

    paths: list[str] = field(default_factory=list)
    labels_path: str = ""
    frame: list[Column] | None = None
    shape: tuple[int, int] = (0, 0)
    floats: Array | None = None
    doubles: Array | None = None  # a dense matrix, or the values of a sparse one
    offsets: Array | None = None  # of the rows of sparse samples
    rows: Array | None = None  # of sparse ratings
    columns: Array | None = None
    labels: Array | None = None
    label_names: list[str] = field(default_factory=list)
    weights: Array | None = None


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def paths_in(data: Any) -> list[str]:
    """Empty unless `data` is a path, or a list of paths."""
    items = data if isinstance(data, list | tuple) else [data]
    return [os.fspath(item) for item in items] if all(map(is_path, items)) else []


def is_frame(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def form_of(data: Any) -> str:
    if data is None or paths_in(data):
        return "nothing" if data is None else "a path"
    if scipy.sparse.issparse(data):
        return "a sparse matrix"
    return "a frame" if is_frame(data) else "an array"


def exactly(values: Any, dtype: type) -> Array:
    return np.ascontiguousarray(values, dtype=dtype)


def id_text(value: object) -> str:
    """An id, or a category, as a file would have it."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value) if float(value).is_integer() else value)
    return "" if value is None else value.decode() if isinstance(value, bytes) else str(value)


def column_of(name: str, values: Any, of_ratings: bool = False) -> Column:
    """Of a pandas series or an array. In ratings, integers become text, so that ids keep all their digits."""
    if values.dtype.kind == "c":
        raise Error(f"Complex data not supported, as in the column {name!r}")
    is_series = hasattr(values, "factorize")
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    if values.dtype.kind in ("fb" if of_ratings else "fiu"):
        numbers = values.to_numpy(dtype=np.float64, na_value=np.nan) if is_series else values
        return Column(name, exactly(numbers, np.float64))
    if is_series:
        codes, distinct = values.factorize()
    else:
        texts = np.array([id_text(value) for value in values]) if values.dtype == object else values
        distinct, codes = np.unique(texts, return_inverse=True)
    words = [id_text(value) for value in distinct.tolist()]
    is_category = hasattr(values.dtype, "categories") and any(
        word.lstrip("-")[:1].isdigit() for word in words
    )
    return Column(name, exactly(codes, np.int64), words, is_category)


def names_of(frame: Any) -> list[str]:
    return [name if isinstance(name, str) else f"x{name}" for name in frame.columns]


def columns_of(table: Any, names: list[str], of_ratings: bool = False) -> list[Column]:
    """Of a frame, or of an array with two dimensions."""
    cells = table.iloc if is_frame(table) else table
    return [column_of(name, cells[:, n], of_ratings) for n, name in enumerate(names)]


def ratings_source(X: Any, y: Any = None) -> Source:
    paths = paths_in(X)
    if y is not None and (paths or scipy.sparse.issparse(X)):
        raise Error("X holds the values itself, so leave out y")
    if paths:
        return Source(paths=paths)
    if scipy.sparse.issparse(X):
        entries = X.tocoo()
        rows, columns = exactly(entries.row, np.int64), exactly(entries.col, np.int64)
        return Source(shape=X.shape, rows=rows, columns=columns, doubles=exactly(entries.data, np.float64))
    if not is_frame(X):
        X = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    has_names = is_frame(X) and any(isinstance(name, str) for name in X.columns)
    if X.ndim != 2 or X.shape[1] < 2 or (X.shape[1] > 3 and not has_names):
        raise Error(
            f"X has the shape {X.shape}, but needs a row for each rating, with a user, an item and a value; "
            "give a whole matrix of ratings as a SciPy sparse matrix"
        )
    frame = columns_of(X, names_of(X) if has_names else ["user", "item", "rating"][: X.shape[1]], True)
    if y is not None:
        if len(frame) != 2 or np.shape(y) != (len(X),):
            raise Error("with y, X must have two columns, for the user and the item, and a row for each of y")
        frame.append(Column("rating", exactly(y, np.float64)))
    return Source(frame=frame)


def matrix_source(X: Any) -> Source:
    """Of samples that scikit-learn has validated."""
    if not scipy.sparse.issparse(X):
        return Source(
            shape=X.shape, **{"floats" if X.dtype == np.float32 else "doubles": exactly(X, X.dtype)}
        )
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    offsets, columns = exactly(X.indptr, np.int64), exactly(X.indices, np.int32)
    return Source(shape=X.shape, offsets=offsets, columns=columns, doubles=exactly(X.data, np.float64))


def are_integers(texts: list[str]) -> bool:
    """Whether each is an integer of 64 bits, in the only way that Python would write it."""
    return all(_INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63 for text in texts)
