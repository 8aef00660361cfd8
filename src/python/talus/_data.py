"""Describes paths, frames and arrays in the few forms that the bindings take."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse

from ._errors import Error
from ._frames import Array, Column, columns_of, exactly, is_frame, labels_of, names_of

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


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


def form_of(data: Any) -> str:
    if data is None or paths_in(data):
        return "nothing" if data is None else "a path"
    if scipy.sparse.issparse(data):
        return "a sparse matrix"
    return "a frame" if is_frame(data) else "an array"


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
    has_names = is_frame(X) and any(isinstance(name, str) for name in labels_of(X))
    if len(X.shape) != 2 or X.shape[1] < 2 or (X.shape[1] > 3 and not has_names):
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


def features_source(table: Any) -> Source | None:
    """Of items or of users."""
    if table is None:
        return None
    if paths_in(table) or scipy.sparse.issparse(table):
        return ratings_source(table)
    if hasattr(table, "reset_index") and table.index.name is not None:  # the ids of a frame or a series
        table = table.reset_index(drop=table.index.name in getattr(table, "columns", ()))
    if not is_frame(table):
        table = np.array(table, dtype=object) if isinstance(table, list | tuple) else np.asarray(table)
    if len(table.shape) != 2 or table.shape[1] < 2:
        raise Error(f"the features have the shape {table.shape}, but need a column of ids, and then others")
    names = names_of(table) if is_frame(table) else [f"x{n}" for n in range(table.shape[1])]
    return Source(frame=columns_of(table, names, True))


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
