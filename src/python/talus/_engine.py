"""Runs the C++ library on one thread of its own.

Kokkos and MPI must always be called from the thread that started them, and Python's users call from
any. The caller's thread is then also free to notice Ctrl-C. Nothing starts before the first use.
"""

import atexit
import os
import queue
import reprlib
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from . import _core
from ._errors import Error, Note

T = TypeVar("T")


class Engine:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._process: int | None = None
        self._alone: _core.Context | None = None
        # They are kept for good, so that no other thread ever frees a communicator.
        self._contexts: list[tuple[Any, _core.Context]] = []

    def run(self, work: Callable[[], T], stop: threading.Event | None = None) -> T:
        """Returns `work()`. On Ctrl-C, it sets `stop`, and waits for the work to end."""
        self._start_thread()
        future: Future[T] = Future()
        self._jobs.put((work, future))
        try:
            return future.result()
        except KeyboardInterrupt:
            if stop is not None:
                stop.set()
            future.exception()
            raise

    def context(self, comm: Any = None, threads: int | None = None) -> _core.Context:
        """For the ranks of an mpi4py communicator, all of which must call it, or for this process."""
        if comm is not None and not (hasattr(comm, "py2f") and hasattr(comm, "allgather") and comm):
            raise Error(f"comm must be a communicator of mpi4py, such as MPI.COMM_WORLD, but is {comm!r}")
        if threads is not None and not (isinstance(threads, int) and threads > 0):
            raise Error(f"threads must be a whole number above 0, but is {threads!r}")
        with self._lock:
            known = next((context for own, context in self._contexts if own is comm), None)
            # Ranks share out their node's cores only if none of them has taken any yet.
            together = comm is not None and not any(comm.allgather(self._alone is not None))
            alone = self._alone or self._start(comm.py2f() if comm and together else None, threads or 0)
            if threads not in (None, alone.threads):
                text = f"threads={threads} has no effect, since this process has started with {alone.threads}"
                warnings.warn(text, Note, stacklevel=3)
            if comm is None:
                return alone
            if not all(comm.allgather(known is not None)) or known is None:
                known = self.run(lambda: _core.Context.of(comm.py2f()))
                self._contexts.insert(0, (comm, known))
            return known

    def _start(self, communicator: int | None, threads: int) -> _core.Context:
        if self.run(_core.start_mpi):
            atexit.register(self._stop)
        for note in self.run(lambda: _core.start_runtime(communicator, threads)):
            warnings.warn(note, Note, stacklevel=4)
        self._alone = self.run(lambda: _core.Context.of(None))
        return self._alone

    def _stop(self) -> None:
        if os.getpid() == self._process:  # and not a forked one
            self.run(_core.stop_mpi)

    def _start_thread(self) -> None:
        if self._process is None:
            self._process = os.getpid()
            threading.Thread(target=self._serve, name="talus", daemon=True).start()
        if self._process != os.getpid():
            raise Error(
                "this process was forked from one that had used Talus, whose threads it lacks; "
                "use the start method 'spawn' or 'forkserver'"
            )

    def _serve(self) -> None:
        while True:
            _settle(*self._jobs.get())


def _settle(work: Callable[[], T], future: "Future[T]") -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


def agree(comm: Any, local_work: Callable[[], T]) -> T:
    """Returns `local_work()`. If that fails on any rank, all raise an exception, and none is left waiting."""
    if comm is None:
        return local_work()
    try:
        result = local_work()
    except Exception as error:
        comm.allgather(f"on rank {comm.rank}: {error}")
        raise
    for failure in comm.allgather(None):
        if failure is not None:
            raise Error(failure)
    return result


def require_same(comm: Any, what: str, value: object) -> None:
    """Raises an Error on all ranks unless all have the same `value`."""
    values = [value] if comm is None else comm.allgather(value)
    for rank, other in enumerate(values):
        if other != values[0]:
            first, other = reprlib.repr(values[0]), reprlib.repr(other)
            raise Error(
                f"{what} must be the same on all ranks, but rank 0 has {first}, and rank {rank} has {other}"
            )


engine = Engine()
