"""What all estimators share: parameters, the course of a fit, saving and pickling."""

import inspect
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from ._data import Source, form_of, is_path
from ._engine import engine, require_same
from ._errors import OptionError
from ._progress import Monitor

FilePath = str | os.PathLike[str]
E = TypeVar("E", bound="Estimator")


def _plain(name: str, value: Any) -> Any:
    """A parameter as the bindings take it. Columns may be one string, as on the command line."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or name == "comm":
        return None
    if name in ("columns", "drop", "numeric", "label", "weights"):
        items = [str(item) for item in ([value] if isinstance(value, str | int) else value)]
        if name in ("label", "weights"):
            return ",".join(items)
        return value.split(",") if isinstance(value, str) else items
    if name == "hidden" and isinstance(value, int):
        return [value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator):
    """The parameters of every estimator. None leaves one open: it then comes from the checkpoint that is
    resumed, or else from `init_model`, or else it has the default of the program.

    seed : int, default 1
        Decides all that is random in training.
    test_fraction, test_every, test_seed : float, int, int
        Hold out a random share of the data, or every n-th row, and measure on it while training.
    patience : int
        Stop after so many epochs or iterations without a better validation loss, and keep the best model.
    validation_fraction : float, default 0.1 with a patience
        Hold out this share of the training data, to decide when to stop. With 0, the test set decides.
    max_runtime : float, default 0
        Stop after so many seconds of training.
    init_model : path
        A saved model to go on from.
    checkpoint, resume, checkpoint_interval : path, bool, float
        Keep the state of training in a file, every 600 seconds by default, and go on from it.
    delimiter, quotes, header, skip_lines, decimal, encoding
        How to read a text file. By default they are detected.
    missing : 'fill', 'error' or 'empty'
        What becomes of a missing value in a frame or a file. 'empty' keeps a file's NA as a word.
    threads : int
        Of this process. Only its first use of Talus can choose them.
    comm : mpi4py.MPI.Comm
        The ranks that train together. Each passes its own rows to `fit`, or all pass the same path.
    verbose : bool
        Whether to show progress. By default, a run of over a second does so in a terminal or a notebook.

    After `fit`, `checksum_` identifies the model as the program does, and `history_` has the losses
    of each epoch or iteration.
    """

    seed: int | None = None
    test_fraction: float | None = None
    test_every: int | None = None
    test_seed: int | None = None
    patience: int | None = None
    validation_fraction: float | None = None
    max_runtime: float = 0
    init_model: FilePath | None = None
    checkpoint: FilePath | None = None
    resume: bool = False
    checkpoint_interval: float | None = None
    delimiter: str | None = None
    quotes: Literal["doubled", "backslash", "none"] | None = None
    header: bool | None = None
    skip_lines: int | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None
    missing: Literal["fill", "error", "empty"] = "fill"
    threads: int | None = None
    comm: Any = None
    verbose: bool | None = None

    _kind: ClassVar[Any]  # the class of the model in _core

    def __init_subclass__(cls, **options: Any) -> None:
        """Lets help() show the inherited parameters too."""
        super().__init_subclass__(**options)
        parents = [base.__doc__ for base in cls.__bases__ if issubclass(base, Estimator)]
        cls.__doc__ = "\n\n".join(inspect.cleandoc(text) for text in [cls.__doc__, *parents] if text)

    def save(self, path: FilePath) -> None:
        """Writes the model as a safetensors file, which the program and `talus.load` can read.

        A factorization writes its history to a second file, whose name has .history added.
        """
        check_is_fitted(self)
        engine.run(lambda: self._model.save(os.fspath(path)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_clone__(self: E) -> E:
        parameters = self.get_params(deep=False)  # a communicator cannot be copied
        return type(self)(**{k: v if k == "comm" else clone(v, safe=False) for k, v in parameters.items()})

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "comm": None}
        if "_model" in state:
            with tempfile.TemporaryDirectory() as folder:
                self.save(Path(folder, "model"))
                state["_model"] = Path(folder, "model").read_bytes()
                if (history := Path(folder, "model.history")).exists():
                    state["_history_file"] = history.read_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if name != "_history_file"})
        if "_model" in state:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "model").write_bytes(state["_model"])
                if "_history_file" in state:
                    Path(folder, "model.history").write_bytes(state["_history_file"])
                self._model: Any = self._load(Path(folder, "model"), None)

    @classmethod
    def _load(cls, path: FilePath, comm: Any) -> Any:
        context = engine.context(comm)
        return engine.run(lambda: cls._kind.load(context, os.fspath(path)))

    def _settings(self) -> dict[str, Any]:
        return {name: _plain(name, value) for name, value in self.get_params(deep=False).items()}

    def _begin_fit(self, **arguments: Any) -> None:
        """Forgets an earlier fit, and makes sure that all ranks will take the same steps."""
        for name in [n for n in vars(self) if n == "_model" or (n.endswith("_") and not n.startswith("_"))]:
            delattr(self, name)
        engine.context(self.comm, _plain("threads", self.threads))
        for name, value in arguments.items():
            require_same(self.comm, f"the form of {name}", form_of(value))
        for name, value in self._settings().items():
            if name not in ("threads", "verbose"):
                require_same(self.comm, name, repr(value))
        if not (self.init_model is None or is_path(self.init_model)):
            raise OptionError("init_model must be the path of a saved model")

    def _train(self, settings: dict[str, Any], train: Source, test: Source | None) -> Any:
        """Returns what `train` of the bindings does."""
        if test is not None and any(
            settings.get(n) is not None for n in ("test_fraction", "test_every", "split")
        ):
            raise OptionError("give a test set or test_fraction, not both")
        context = engine.context(self.comm)
        start = None if self.init_model is None else self._load(self.init_model, self.comm)
        speaks = self.comm is None or self.comm.rank == 0
        monitor = Monitor(self.verbose, speaks)
        try:
            return engine.run(
                lambda: self._kind.train(context, settings, train, test, start, monitor), monitor.stop
            )
        finally:
            monitor.finish()
            self.history_ = monitor.history
            if speaks:
                monitor.warn(stacklevel=4)

    def _adopt(self, model: Any) -> None:
        self.checksum_: str = engine.run(model.checksum)
        self._model = model
