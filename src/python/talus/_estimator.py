"""What all estimators share: the course of a fit, saving and pickling."""

import inspect
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from ._data import Source, form_of, is_path
from ._engine import Ranks, engine
from ._errors import OptionError, warn
from ._progress import Monitor

FilePath = str | os.PathLike[str]
Settings = dict[str, list[str]]
E = TypeVar("E", bound="Estimator")


def _words(kind: str, value: Any) -> list[str]:
    """A parameter as the library takes it. Columns may be one string, as on the command line."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if is_path(value):
        text = os.fsdecode(value)
        return text.split(",") if kind == "list" else [text]
    if not isinstance(value, Iterable) or kind not in ("list", "widths"):
        return [str(value)]
    return list(map(str, value)) if kind == "list" else [",".join(map(str, value))]


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator):
    """The parameters of every estimator. None leaves one open: it then comes from the checkpoint that is
    resumed, or else from `init_model`, or else it has the default in square brackets.

    threads : int
        Of this process. Only its first use of Talus can choose them.
    comm : mpi4py.MPI.Comm
        The ranks that train together. Each passes its own rows to `fit`, or all pass the same path.
    timeout : float
        Seconds to wait for a silent rank, before TimeoutError is raised [600].
    verbose : bool
        Whether to show progress. By default, a run of over a second does so in a terminal or a notebook.

    After `fit`, `checksum_` identifies the model as the program does, `notes_` has the notes of the run,
    and `history_` has the numbers that the log has for each epoch or iteration.
    """

    threads: int | None = None
    comm: Any = None
    timeout: float | None = None
    verbose: bool | None = None

    _kind: ClassVar[Any]  # the class of the model in _core
    _kinds: ClassVar[dict[str, str]]  # of the parameters that the library takes
    _own_doc: ClassVar[str] = __doc__

    def __init_subclass__(cls, **options: Any) -> None:
        """Lets help() show the inherited parameters too."""
        super().__init_subclass__(**options)
        cls._own_doc = cls.__doc__ or ""
        cls.__doc__ = "\n\n".join(
            inspect.cleandoc(text) for base in cls.__mro__ if (text := vars(base).get("_own_doc"))
        )

    def save(self, path: FilePath) -> None:
        """Writes the model as a safetensors file, which the program and `talus.load` can read.

        A factorization writes its history to a second file, whose name has .history added.
        """
        check_is_fitted(self)
        engine.run(lambda: self._model.save(os.fspath(path)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_clone__(self: E) -> E:
        shared = ("comm", "init_model")  # a communicator cannot be copied, and a start must stay fitted
        parameters = self.get_params(deep=False)
        return type(self)(**{k: v if k in shared else clone(v, safe=False) for k, v in parameters.items()})

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "comm": None, "_ranks": None}
        if isinstance(start := state.get("init_model"), Estimator):
            state["init_model"] = start._as_start()
        if "_model" in state:
            state.update(zip(("_model", "_history_file"), engine.run(self._model.to_bytes), strict=False))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if name != "_history_file"})
        if "_model" in state:
            self._ranks: Ranks = engine.ranks()
            files = [state[name] for name in ("_model", "_history_file") if name in state]
            self._model: Any = engine.run(lambda: self._kind.from_bytes(self._ranks.context, *files))

    def __setattr__(self, name: str, value: Any) -> None:
        """An estimator that is to go on from itself keeps its present model apart."""
        super().__setattr__(name, self._as_start() if value is self else value)

    def _as_start(self: E) -> E:
        """A shallow copy, without the chain of the estimators that it has started from."""
        start = object.__new__(type(self))
        start.__dict__.update(vars(self), init_model=None)
        return start

    @classmethod
    def _load(cls, path: FilePath, ranks: Ranks) -> Any:
        return engine.run(lambda: cls._kind.load(ranks.context, os.fspath(path)))

    def _settings(self) -> Settings:
        """Without a dict of weights, an estimator to start from and features, which Python sees to."""
        values = {name: getattr(self, name) for name in self._kinds}
        own = {
            "class_weight": dict,
            "init_model": Estimator,
            "item_features": object,
            "user_features": object,
        }
        return {
            name: _words(self._kinds[name], value)
            for name, value in values.items()
            if value is not None and not isinstance(value, own.get(name, ()))
        }

    def _begin_fit(self, **arguments: Any) -> Any:
        """Makes sure that all ranks will take the same steps, and forgets an earlier fit.

        Returns the model to start from, if there is one.
        """
        ranks = engine.ranks(self.comm, self.threads, self.timeout)
        for name, value in arguments.items():
            ranks.require_same(f"the form of {name}", form_of(value))
        for name in self._kinds:
            value = getattr(self, name)
            if isinstance(value, Estimator):
                ranks.require_same(name, getattr(value, "checksum_", None))
            else:  # each rank has its own rows of a table
                ranks.require_same(name, form_of(value) if self._kinds[name] == "table" else repr(value))
        start = self._start_model(self._start_wanted(), ranks)
        for name in [n for n in vars(self) if n == "_model" or (n.endswith("_") and not n.startswith("_"))]:
            delattr(self, name)
        self._ranks = ranks
        return start

    def _start_wanted(self) -> Any:
        return self.get_params(deep=False)["init_model"]

    def _start_model(self, start: Any, ranks: Ranks) -> Any:
        if start is None or is_path(start):
            return None if start is None else self._load(start, ranks)
        if not isinstance(getattr(start, "_model", None), self._kind):
            raise OptionError(
                "init_model must be the path of a saved model, or a fitted estimator of this kind"
            )
        if start._ranks is ranks:
            return start._model
        return engine.run(lambda: self._kind.from_bytes(ranks.context, *start._model.to_bytes()))

    def _trainer(self) -> Any:
        """The object of the bindings whose `train` runs a fit."""
        return self._kind

    def _train(self, settings: Settings, train: Source, test: Source | None, start: Any, *more: Any) -> Any:
        """Returns what that does."""
        context = self._ranks.context
        monitor = Monitor(self.verbose, context.rank == 0)
        try:
            result = engine.run(
                lambda: self._trainer().train(context, settings, train, test, start, *more, monitor),
                monitor.stop,
            )
        except Exception:
            warn(monitor.notes if context.rank == 0 else [])  # which may explain the failure
            raise
        finally:
            monitor.finish()
            self.history_ = monitor.history
        # In coded training, only rank 0 hears of either.
        self.history_, self.notes_ = self._ranks.allgather(
            (monitor.history, monitor.notes) if context.rank == 0 else ([], [])
        )[0]
        self._ranks.agree(lambda: warn(self.notes_, aloud=context.rank == 0))
        return result

    def _adopt(self, model: Any, ranks: Ranks) -> None:
        self.checksum_: str = engine.run(model.checksum)
        self._model, self._ranks = model, ranks
