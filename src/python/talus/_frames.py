"""Takes the columns of a frame of pandas, polars or pyarrow, or of an array, by their own types."""

import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import Error

Array: TypeAlias = NDArray[Any]
_FRAMES = {"pandas": ("DataFrame",), "polars": ("DataFrame",), "pyarrow": ("Table", "RecordBatch")}


class Column(NamedTuple):
    name: str
    values: Array  # numbers, or with `words` the places of a word, where -1 is missing
    words: list[str] | None = None
    is_category: bool = False  # even though the words are numbers
    is_time: bool = False  # the numbers are then days since 1970


def _library_of(data: object) -> str | None:
    for library, kinds in _FRAMES.items():
        if (module := sys.modules.get(library)) and isinstance(
            data, tuple(getattr(module, k) for k in kinds)
        ):
            return library
    return None


def is_frame(data: object) -> bool:
    return _library_of(data) is not None


def labels_of(frame: Any) -> list[Any]:
    """What the frame calls its columns. pandas allows more than strings."""
    return list(frame.column_names if _library_of(frame) == "pyarrow" else frame.columns)


def names_of(frame: Any) -> list[str]:
    return [name if isinstance(name, str) else f"x{name}" for name in labels_of(frame)]


def first_cell(frame: Any, place: int) -> object:
    library = _library_of(frame)
    if library == "pyarrow":
        return frame.column(place)[0].as_py()
    return frame.iat[0, place] if library == "pandas" else frame[0, place]


def exactly(values: Any, dtype: type) -> Array:
    return np.ascontiguousarray(values, dtype=dtype)


def id_text(value: object) -> str:
    """An id, or a category, as a file would have it."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value) if float(value).is_integer() else value)
    return (
        ""
        if value is None
        else value.decode(errors="backslashreplace")
        if isinstance(value, bytes)
        else str(value)
    )


def _words(name: str, codes: Any, distinct: list[Any], declared: bool = False) -> Column:
    words = [id_text(value) for value in distinct]
    is_category = declared and any(word.lstrip("-")[:1].isdigit() for word in words)
    return Column(name, exactly(codes, np.int64), words, is_category)


def _stays_numbers(kind: str, of_ratings: bool) -> bool:
    """In ratings, integers become text, so that ids keep all their digits."""
    return kind in ("fbmM" if of_ratings else "fiumM")


def _of_numpy(name: str, values: Array, of_ratings: bool) -> Column:
    kind = values.dtype.kind
    if kind == "c":
        raise Error(f"Complex data not supported, as in the column {name!r}")
    if kind == "M":
        days = values.astype("M8[D]")
        seconds = (values - days) / np.timedelta64(1, "s")
        return Column(name, days.astype(np.int64) + seconds / 86_400, is_time=True)
    if _stays_numbers(kind, of_ratings):
        return Column(name, exactly(values / np.timedelta64(1, "D") if kind == "m" else values, np.float64))
    texts = np.array([id_text(value) for value in values]) if values.dtype == object else values
    distinct, codes = np.unique(texts, return_inverse=True)
    return _words(name, codes, distinct.tolist())


def _of_pandas(name: str, values: Any, of_ratings: bool) -> Column:
    kind = values.dtype.kind
    if hasattr(values.dtype, "pyarrow_dtype"):
        return _of_arrow(name, sys.modules["pyarrow"].array(values), of_ratings)
    if kind in "cmM":
        naive = values.dt.tz_convert(None) if hasattr(values.dtype, "tz") else values
        return _of_numpy(name, naive.to_numpy(), of_ratings)
    if _stays_numbers(kind, of_ratings):
        return Column(name, exactly(values.to_numpy(dtype=np.float64, na_value=np.nan), np.float64))
    try:
        codes, distinct = values.factorize()
    except TypeError as error:  # they cannot be hashed
        raise _refuse_nested(name) from error
    return _words(name, codes, distinct.tolist(), hasattr(values.dtype, "categories"))


def _refuse_nested(name: str) -> Error:
    return Error(f"the column {name!r} holds lists or structs; give each value a column, or leave it out")


def _of_polars(name: str, values: Any, of_ratings: bool) -> Column:
    polars, dtype = sys.modules["polars"], values.dtype
    if dtype.is_nested():
        raise _refuse_nested(name)
    if dtype in (polars.Datetime, polars.Duration):
        return _of_numpy(name, values.to_numpy(), of_ratings)
    kind = "i" if dtype.is_integer() else "b" if dtype == polars.Boolean else "O"
    if dtype.is_float() or dtype == polars.Null or _stays_numbers(kind, of_ratings):
        return Column(name, exactly(values.cast(polars.Float64).to_numpy(), np.float64))
    declared = dtype in (polars.Categorical, polars.Enum)
    values = values.cast(polars.String) if declared else values
    codes = values.rank("dense").fill_null(0).cast(polars.Int64) - 1
    return _words(name, codes.to_numpy(), values.drop_nulls().unique().sort().to_list(), declared)


def _of_arrow(name: str, values: Any, of_ratings: bool) -> Column:
    arrow, dtype = sys.modules["pyarrow"], values.type
    if arrow.types.is_nested(dtype):
        raise _refuse_nested(name)
    if arrow.types.is_timestamp(dtype) or arrow.types.is_duration(dtype):
        return _of_numpy(name, np.asarray(values), of_ratings)
    kind = "i" if arrow.types.is_integer(dtype) else "b" if arrow.types.is_boolean(dtype) else "O"
    if arrow.types.is_floating(dtype) or arrow.types.is_null(dtype) or _stays_numbers(kind, of_ratings):
        return Column(name, exactly(values.cast(arrow.float64(), safe=False), np.float64))
    declared = arrow.types.is_dictionary(dtype)
    plain = values.cast(dtype.value_type) if declared else values
    coded = (plain.combine_chunks() if isinstance(plain, arrow.ChunkedArray) else plain).dictionary_encode()
    return _words(name, coded.indices.fill_null(-1), coded.dictionary.to_pylist(), declared)


def columns_of(table: Any, names: list[str], of_ratings: bool = False) -> list[Column]:
    """Of a frame, or of an array with two dimensions."""
    library = _library_of(table)
    if library == "pyarrow":
        return [_of_arrow(name, table.column(n), of_ratings) for n, name in enumerate(names)]
    cells = table.iloc if library == "pandas" else table
    convert = {"pandas": _of_pandas, "polars": _of_polars, None: _of_numpy}[library]
    return [convert(name, cells[:, n], of_ratings) for n, name in enumerate(names)]
