"""Matrix factorization."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._data import are_integers, form_of, paths_in, ratings_source
from ._frames import Array, id_text, is_frame, names_of, first_cell
from ._engine import agree, engine, require_same
from ._errors import Error
from ._estimator import Estimator

Id = str | int
Lists = tuple[list[Array], list[Array]]
UnknownUsers = Literal["error", "skip", "popular"]


def _is_one_id(ids: Any) -> bool:
    return isinstance(ids, str | bytes) or not isinstance(ids, Iterable)


def _texts(ids: Any) -> list[str] | None:
    if isinstance(ids, np.ndarray) and ids.ndim == 1 and ids.dtype.kind in "iu":  # far quicker
        return list(map(str, ids.tolist()))
    return None if ids is None else [id_text(one) for one in ([ids] if _is_one_id(ids) else ids)]


@dataclass(kw_only=True, eq=False, repr=False)
class MatrixFactorization(Estimator):
    """Learns a vector for each user and each item, to predict ratings or to recommend items.

    The data has a row for each rating, with a user, an item and a value. It may be a frame,
    an array, a SciPy sparse matrix of users by items, or the path of a file.

    With `comm`, the model stays spread over the ranks. Every rank must then call each method, `save`
    included, and must ask for the same users or items. The factors are this rank's share.

    preset : 'ratings', 'als', 'bpr' or 'adapm'
        'als' and 'bpr' learn lists from clicks or counts. By default, pairs without values and a column
        of counts get 'als', and other values are predicted as ratings.
    rank : int, default 64, or 128 for 'als'
        The length of the vectors.
    epochs : int, default 30, or 10 for 'als'
        Passes over the data.
    step : float, default 0.6
        The step size.
    l2 : float, default 0.025, or 0.4 for 'als'
        The penalty on large factors, which the program calls --lambda.
    confidence : float
        For 'als', the extra weight of a pair that occurs. By default it follows from the data.
    grid : int
        Blocks along each side of the matrix. With `seed`, it fixes the result on any number of threads.
    precision : 'float' or 'double'
        Of the factors.
    algorithm : 'dsgd', 'columnwise', 'plain_sgd' or 'als'
        How the ranks share the work.
    nonnegative : bool
        Keep every factor at 0 or above.
    history : bool, default True
        Keep the users' entries, so that lists leave out what they have seen, and so that a fit with
        `init_model` needs only the new entries.
    split : 'random', 'time' or 'last'
        How to hold out a test set.
    columns : list of str
        The columns of the user, the item and the value. By default their names or their order decide.
        Numbers count from 1.
    duplicates : 'keep', 'first', 'last', 'mean', 'sum' or 'error'
        What counts of a pair that occurs several times.

    After `fit`, the prediction for a pair is
    `mean_ + scale_ * (user_biases_[u] + item_biases_[i] + user_factors_[u] @ item_factors_[i])`,
    where u and i are places in `user_ids_` and `item_ids_`.
    """

    preset: Literal["ratings", "als", "bpr", "adapm"] | None = None
    rank: int | None = None
    epochs: int | None = None
    step: float | None = None
    l2: float | None = None
    confidence: float | None = None
    grid: int | None = None
    precision: Literal["float", "double"] | None = None
    algorithm: Literal["dsgd", "columnwise", "plain_sgd", "als"] | None = None
    nonnegative: bool | None = None
    history: bool | None = None
    split: Literal["random", "time", "last"] | None = None
    columns: Sequence[str | int] | None = None
    duplicates: Literal["keep", "first", "last", "mean", "sum", "error"] = "keep"

    _kind = _core.MfModel

    def fit(self, X: Any, y: Any = None, *, test: Any = None) -> "MatrixFactorization":
        """Trains on X. If that has only users and items, y may hold the values. `test` is like X."""
        self._begin_fit(X=X, y=y, test=test)
        sources = agree(
            self.comm, lambda: (ratings_source(X, y), None if test is None else ratings_source(test))
        )
        model, seen = self._train(self._settings_with(y), *sources)
        self._adopt(model, self.comm, X)
        self._seen: _core.Ratings | None = seen
        return self

    def predict(self, X: Any) -> Array:
        """The predicted value for each row of X. An unknown user or item counts as an average one."""
        pairs = self._read(X, keeps_all=True)
        return engine.run(lambda: self._model.predict(pairs))[0]

    def score(self, X: Any, y: Any = None, *, exclude: Any = None) -> float:
        """R² of the predicted values, or for 'als' and 'bpr' the NDCG of lists of ten items.

        Those lists leave out the pairs that were given to `fit`, and those in `exclude`.
        """
        check_is_fitted(self)
        test = self._read(X, y, needs_values=not self._model.is_implicit)
        if not self._model.is_implicit:
            rmse = engine.run(lambda: self._model.predict(test))[1]
            return float(1 - (rmse / test.deviation) ** 2) if test.deviation > 0 else float(rmse == 0)
        seen = self._seen if exclude is None else self._read(exclude)
        if seen is None and not self._model.has_history:
            raise Error(
                "without its history, a model does not know the pairs of its training; give them as exclude"
            )
        ndcg = float(engine.run(lambda: self._model.ndcg(10, test, seen)))
        if np.isnan(ndcg):
            raise Error(
                "X has no pair of a known user that is not excluded; score on pairs that fit has not seen"
            )
        return ndcg

    @overload
    def recommend(
        self,
        users: Id,
        top: int = ...,
        *,
        exclude: Any = ...,
        include_seen: bool = ...,
        only_items: Iterable[Id] | None = ...,
        skip_items: Iterable[Id] | None = ...,
        unknown_users: UnknownUsers = ...,
    ) -> tuple[Array, Array]: ...
    @overload
    def recommend(
        self,
        users: Iterable[Id] | None = ...,
        top: int = ...,
        *,
        exclude: Any = ...,
        include_seen: bool = ...,
        only_items: Iterable[Id] | None = ...,
        skip_items: Iterable[Id] | None = ...,
        unknown_users: UnknownUsers = ...,
    ) -> Lists: ...
    def recommend(
        self,
        users: Any = None,
        top: int = 10,
        *,
        exclude: Any = None,
        include_seen: bool = False,
        only_items: Iterable[Id] | None = None,
        skip_items: Iterable[Id] | None = None,
        unknown_users: UnknownUsers = "error",
    ) -> Any:
        """The best items for a user, and their scores, as two arrays. The best comes first.

        For several users, or by default for all of `user_ids_`, it returns two lists of such arrays.
        They leave out what the model's history has, unless `include_seen`, and the pairs in `exclude`.
        That takes any form that `fit` does. A sparse matrix may also have just a row for each of
        `users`, in their order. For one user, it is quicker to give `skip_items`. A user whom the model
        lacks is an error, or gets an empty list with 'skip', or the most popular items with 'popular'.
        """
        users = users if users is None or _is_one_id(users) else list(users)
        require_same(self._ranks, "the form of exclude", form_of(exclude))
        seen = self._excluded(exclude, _texts(users))
        query = {"top": top, "only_items": _texts(only_items), "skip_items": _texts(skip_items)}
        # An empty `exclude` stands in for a lost history as well as any other.
        query["include_seen"] = include_seen or (exclude is not None and not self._fitted().has_history)
        return self._suggest(True, users, {**query, "unknown_users": unknown_users}, seen)

    def similar_items(
        self,
        items: Any = None,
        top: int = 10,
        *,
        only_items: Iterable[Id] | None = None,
        skip_items: Iterable[Id] | None = None,
    ) -> Any:
        """The items whose vectors are most like an item's, and their cosines, as `recommend` gives them."""
        query = {"top": top, "only_items": _texts(only_items), "skip_items": _texts(skip_items)}
        return self._suggest(False, items, query, None)

    def fold_in(self, X: Any, y: Any = None) -> "MatrixFactorization":
        """A new model for the users in X, with this one's items. It fits them without training again."""
        check_is_fitted(self)
        ratings = self._read(X, y, needs_values=not self._model.is_implicit)
        other: MatrixFactorization = self.__sklearn_clone__()
        other._adopt(engine.run(lambda: self._model.fold_in(ratings)), self._ranks, X)
        other._numbered = (other._numbered[0], self._numbered[1])
        other._seen = None if other._model.has_history else ratings
        return other

    @property
    def user_ids_(self) -> Array:
        """In the order of the factors. Ids are integers if all can be, unless they came as strings."""
        return self._ids(True, self._fitted().ids(True))

    @property
    def item_ids_(self) -> Array:
        """Likewise."""
        return self._ids(False, self._fitted().ids(False))

    @property
    def user_factors_(self) -> Array:
        """A row for each user. Like the other three arrays, it is a read-only view of the model."""
        return self._fitted().factors(True)[0]

    @property
    def item_factors_(self) -> Array:
        """A row for each item."""
        return self._fitted().factors(False)[0]

    @property
    def user_biases_(self) -> Array:
        """A value for each user."""
        return self._fitted().factors(True)[1]

    @property
    def item_biases_(self) -> Array:
        """A value for each item."""
        return self._fitted().factors(False)[1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        if getattr(self, "_ranks", None) is not None and self._ranks.size > 1:
            raise Error("this model is spread over several ranks; save it, and pickle what talus.load gives")
        state = super().__getstate__()
        return {**state, "_seen": None, "_ranks": None} if "_model" in state else state

    def _fitted(self) -> _core.MfModel:
        check_is_fitted(self)
        model: _core.MfModel = self._model
        return model

    def _adopt(self, model: Any, ranks: Any = None, X: Any = None) -> None:
        super()._adopt(model)
        self._ranks = ranks
        self._seen = None
        self.mean_, self.scale_ = model.mean, model.scale
        numbered = [
            are_integers(model.ids(users)) and not _has_strings(X, model.headings, place)
            for place, users in enumerate((True, False))
        ]
        parts = [numbered] if ranks is None else ranks.allgather(numbered)
        self._numbered = (all(part[0] for part in parts), all(part[1] for part in parts))

    def _ids(self, users: bool, texts: list[str]) -> Array:
        if self._numbered[0 if users else 1]:
            return np.array([int(text) for text in texts], dtype=np.int64)
        return np.array(texts, dtype=object)

    def _settings_with(self, y: Any) -> dict[str, Any]:
        settings = self._settings()
        if y is not None and settings["columns"]:
            settings["columns"] = [*settings["columns"][:2], "3"]
        return settings

    def _excluded(self, pairs: Any, users: list[str] | None) -> _core.Ratings | None:
        if pairs is None:
            return None
        if scipy.sparse.issparse(pairs):
            pairs = pairs.reshape(-1, pairs.shape[-1])
            if self._ranks is None and users and len(users) == pairs.shape[0] and pairs.nnz > 0:
                entries = pairs.tocoo()
                by_place = np.column_stack([np.array(users)[entries.row], entries.col.astype(str)])
                if len(users) < len(self.user_factors_) or not self._is_whole_matrix(entries, by_place):
                    pairs = by_place
        if not (paths_in(pairs) or scipy.sparse.issparse(pairs)):
            count = agree(self._ranks, lambda: _count_pairs(pairs))
            if (count if self._ranks is None else self._ranks.allreduce(count)) == 0:
                return None
        return self._read(pairs)

    def _is_whole_matrix(self, entries: Any, by_place: Array) -> bool:
        """For all users, X[users] has the shape of X. The model can tell them apart if it knows X."""
        whole, placed = self.predict(np.column_stack([entries.row, entries.col])), self.predict(by_place)
        gains = whole - placed
        if not self._model.is_implicit:
            gains = np.abs(placed - entries.data) - np.abs(whole - entries.data)
        by_user = np.bincount(entries.row, gains)
        return bool(by_user.sum() > 3 * np.sqrt(len(by_user)) * by_user.std())

    def _read(
        self, X: Any, y: Any = None, needs_values: bool = False, keeps_all: bool = False
    ) -> _core.Ratings:
        model, settings = self._fitted(), self._settings_with(y)
        require_same(self._ranks, "the form of the ratings", (form_of(X), form_of(y)))
        source = agree(self._ranks, lambda: ratings_source(X, y))
        if settings["columns"] and not needs_values:
            settings["columns"] = settings["columns"][:2]
        context = engine.context(self._ranks)
        return engine.run(lambda: model.read(context, settings, source, needs_values, keeps_all))

    def _suggest(self, for_users: bool, ids: Any, query: dict[str, Any], seen: _core.Ratings | None) -> Any:
        model, wanted = self._fitted(), _texts(ids)
        require_same(self._ranks, "the query", (wanted, query))
        lists = engine.run(lambda: model.suggest(for_users, {**query, "ids": wanted}, seen))
        if self._ranks is not None:
            found = {one[0]: one for part in self._ranks.allgather(lists) for one in part}
            lists = [found[name] for name in (model.ids(for_users) if wanted is None else wanted)]
        items, scores = [self._ids(False, one[1]) for one in lists], [np.array(one[2]) for one in lists]
        return (items[0], scores[0]) if ids is not None and _is_one_id(ids) else (items, scores)


def _count_pairs(pairs: Any) -> int:
    if len(pairs) > 0 and np.ndim(pairs) < 2:
        raise Error("exclude takes pairs of a user and an item; give items alone as skip_items")
    return len(pairs)


def _has_strings(X: Any, headings: list[str], place: int) -> bool:
    """Whether a table in memory has strings in the column of the users (0) or of the items (1)."""
    if X is None or paths_in(X) or scipy.sparse.issparse(X) or len(X) == 0:
        return False
    if not is_frame(X):
        return isinstance(X[0][place], str)
    names = names_of(X)
    named = names.index(headings[place]) if {*headings[:2]} <= {*names} and headings else place
    return isinstance(first_cell(X, named), str)
