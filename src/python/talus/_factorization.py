"""Matrix factorization."""

from collections.abc import Iterable
from typing import Any, Literal, overload

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._data import are_integers, features_source, form_of, paths_in, ratings_source
from ._engine import Ranks, engine
from ._errors import Error
from ._estimator import Settings
from ._frames import Array, first_cell, id_text, is_frame, names_of
from ._parameters import FactorizationParameters

Id = str | int
Lists = tuple[list[Array], list[Array]]
Order = Literal["choice", "rating"]
UnknownUsers = Literal["error", "skip", "popular"]


def _is_one_id(ids: Any) -> bool:
    return isinstance(ids, str | bytes) or not isinstance(ids, Iterable)


def _texts(ids: Any) -> list[str] | None:
    if isinstance(ids, np.ndarray) and ids.ndim == 1 and ids.dtype.kind in "iu":  # far quicker
        return list(map(str, ids.tolist()))
    return None if ids is None else [id_text(one) for one in ([ids] if _is_one_id(ids) else ids)]


class MatrixFactorization(FactorizationParameters):
    """Learns a vector for each user and each item, to predict ratings or to recommend items.

    The data has a row for each rating, with a user, an item and a value. It may be a frame,
    an array, a SciPy sparse matrix of users by items, or the path of a file.

    With `comm`, the model stays spread over the ranks. Every rank must then call each method, `save`
    included, and must ask for the same users or items. The factors are this rank's share.

    After `fit`, the prediction for a pair is
    `mean_ + scale_ * (user_biases_[u] + item_biases_[i] + user_factors_[u] @ item_factors_[i])`,
    where u and i are places in `user_ids_` and `item_ids_`. In lists, the neighbours of the items
    that the user likes add to that, and a model for lists predicts this sum. `neighbors=0` leaves them out.
    """

    _kind = _core.MfModel

    def fit(self, X: Any, y: Any = None, *, test: Any = None) -> "MatrixFactorization":
        """Trains on X. If that has only users and items, y may hold the values. `test` is like X."""
        start = self._begin_fit(X=X, y=y, test=test)
        sources = self._ranks.agree(
            lambda: (ratings_source(X, y), None if test is None else ratings_source(test))
        )
        tables = self._ranks.agree(lambda: [*map(features_source, (self.user_features, self.item_features))])
        model, seen = self._train(self._settings_with(y), *sources, start, *tables)
        self._adopt(model, self._ranks, X)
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
        by: Order = ...,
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
        by: Order = ...,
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
        by: Order = "choice",
    ) -> Any:
        """The best items for a user, and their scores, as two arrays. The best comes first.

        For several users, or by default for all of `user_ids_`, it returns two lists of such arrays.
        They leave out what the model's history has, unless `include_seen`, and the pairs in `exclude`.
        That takes any form that `fit` does. A sparse matrix may also have just a row for each of
        `users`, in their order. For one user, it is quicker to give `skip_items`. A user whom the model
        lacks is an error, or gets an empty list with 'skip', or the most popular items with 'popular'.
        The best items are those that the user is likely to choose and to like, or `by` 'rating' those with
        the highest predicted rating. Without a history, the neighbours go by the pairs in `exclude`.
        """
        check_is_fitted(self)
        users = users if users is None or _is_one_id(users) else list(users)
        self._ranks.require_same("the form of exclude", form_of(exclude))
        seen = self._excluded(exclude, _texts(users))
        # An empty `exclude` stands in for a lost history as well as any other.
        include_seen = include_seen or (exclude is not None and not self._fitted().has_history)
        query = {"top": top, "by": by, "only_items": only_items, "skip_items": skip_items}
        return self._suggest(
            True, users, {**query, "include_seen": bool(include_seen), "unknown_users": unknown_users}, seen
        )

    def similar_items(
        self,
        items: Any = None,
        top: int = 10,
        *,
        only_items: Iterable[Id] | None = None,
        skip_items: Iterable[Id] | None = None,
    ) -> Any:
        """The items that are most like an item, and how much, as `recommend` gives them."""
        return self._suggest(
            False, items, {"top": top, "only_items": only_items, "skip_items": skip_items}, None
        )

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
        if hasattr(self, "_model") and self._ranks.context.size > 1:
            raise Error("this model is spread over several ranks; save it, and pickle what talus.load gives")
        state = super().__getstate__()
        return {**state, "_seen": None} if "_model" in state else state

    def _fitted(self) -> _core.MfModel:
        check_is_fitted(self)
        model: _core.MfModel = self._model
        return model

    def _adopt(self, model: Any, ranks: Ranks, X: Any = None) -> None:
        super()._adopt(model, ranks)
        self._seen = None
        self.mean_, self.scale_ = model.mean, model.scale
        numbered = [
            are_integers(model.ids(users)) and not _has_strings(X, model.headings, place)
            for place, users in enumerate((True, False))
        ]
        parts = ranks.allgather(numbered)
        self._numbered = (all(part[0] for part in parts), all(part[1] for part in parts))

    def _ids(self, users: bool, texts: list[str]) -> Array:
        if self._numbered[0 if users else 1]:
            return np.array([int(text) for text in texts], dtype=np.int64)
        return np.array(texts, dtype=object)

    def _settings_with(self, y: Any) -> Settings:
        settings = self._settings()
        if y is not None and settings.get("columns"):
            settings["columns"] = [*settings["columns"][:2], "3"]
        return settings

    def _excluded(self, pairs: Any, users: list[str] | None) -> _core.Ratings | None:
        if pairs is None:
            return None
        if scipy.sparse.issparse(pairs):
            pairs = pairs.reshape(-1, pairs.shape[-1])
            if self._ranks.context.size == 1 and users and len(users) == pairs.shape[0] and pairs.nnz > 0:
                entries = pairs.tocoo()
                by_place = np.column_stack([np.array(users)[entries.row], entries.col.astype(str)])
                if len(users) < len(self.user_factors_) or not self._is_whole_matrix(entries, by_place):
                    pairs = np.column_stack([by_place, entries.data.astype(float).astype(str)])
        if not (paths_in(pairs) or scipy.sparse.issparse(pairs)):
            count = self._ranks.agree(lambda: _count_pairs(pairs))
            if not any(self._ranks.allgather(count)):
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
        self._ranks.require_same("the form of the ratings", (form_of(X), form_of(y)))
        source = self._ranks.agree(lambda: ratings_source(X, y))
        if settings.get("columns") and not needs_values and (keeps_all or not _has_third(X, y, settings)):
            settings["columns"] = settings["columns"][:2]
        return engine.run(lambda: model.read(self._ranks.context, settings, source, needs_values, keeps_all))

    def _suggest(self, for_users: bool, ids: Any, query: dict[str, Any], seen: _core.Ratings | None) -> Any:
        model = self._fitted()
        settings = {
            name: words
            for name, value in {**query, "ids": ids}.items()
            if (words := _texts(value)) is not None
        }
        self._ranks.require_same("the query", settings)
        lists = engine.run(lambda: model.suggest(self._ranks.context, for_users, settings, seen))
        if self._ranks.context.size > 1:
            found = {one[0]: one for part in self._ranks.allgather(lists) for one in part}
            lists = [found[name] for name in (model.ids(for_users) if ids is None else settings["ids"])]
        items, scores = [self._ids(False, one[1]) for one in lists], [np.array(one[2]) for one in lists]
        return (items[0], scores[0]) if ids is not None and _is_one_id(ids) else (items, scores)


def _has_third(X: Any, y: Any, settings: Settings) -> bool:
    """Whether a table in memory has the column of values that `columns` names, which tells the likes."""
    third = settings["columns"][2:3]
    return y is not None or (is_frame(X) and bool(third) and third[0] in names_of(X))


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
