"""Runs the C++ library on one thread of its own.

Kokkos and MPI must always be called from one thread, and Python's users call from any. The caller's
thread is then also free to notice signals. Nothing starts before the first use. MPI is mpi4py's to
start and to stop, and a process that trains alone never calls it.
"""

import atexit
import os
import pickle
import queue
import reprlib
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._errors import Error, OptionError, warn

T = TypeVar("T")


class Ranks:
    """Those that work together. Unlike mpi4py's, its collective methods have Talus's timeout."""

    def __init__(self, context: _core.Context) -> None:
        self.context = context

    def allgather(self, value: T) -> list[T]:
        if self.context.size == 1:
            return [value]
        own = pickle.dumps(value)
        return [pickle.loads(part) for part in engine.run(lambda: self.context.allgather(own))]

    def agree(self, local_work: Callable[[], T]) -> T:
        """Returns `local_work()`. If that fails on any rank, all raise an exception."""
        try:
            result = local_work()
        except Exception as error:
            kind = type(error) if isinstance(error, Error | Warning) else Error
            self.allgather((kind, f"on rank {self.context.rank}: {error}"))
            raise
        outcomes: list[Any] = self.allgather(None)
        for kind, message in (failure for failure in outcomes if failure):
            raise kind(message)
        return result

    def require_same(self, what: str, value: object) -> None:
        values = self.allgather(value)
        for rank, other in enumerate(values):
            if other != values[0]:
                first, other = reprlib.repr(values[0]), reprlib.repr(other)
                raise Error(
                    f"{what} must be the same on all ranks, but rank 0 has {first}, "
                    f"and rank {rank} has {other}"
                )


class Engine:
    def __init__(self) -> None:
        self._starting = threading.RLock()
        self._queueing = threading.RLock()
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._unfinished: dict[Future[Any], _core.StopFlag | None] = {}
        self._process: int | None = None
        self._is_exiting = False
        self._has_timed_out = False
        self._alone: Ranks | None = None
        # They are kept for good, so that no other thread ever frees a communicator.
        self._known: list[tuple[Any, float, Ranks]] = []

    def run(self, work: Callable[[], T], stop: _core.StopFlag | None = None) -> T:
        """Returns `work()`. An exception in the caller meanwhile sets `stop`, and waits for the end."""
        future: Future[T] = Future()
        try:
            self._submit(work, future, stop)
            return future.result()
        except BaseException:
            self._end(future)
            self._leave_if_exiting()
            raise

    def ranks(self, comm: Any = None, threads: Any = None, timeout: Any = None) -> Ranks:
        """Those of an mpi4py communicator, all of which must call it, or else this process alone."""
        if comm is not None and not (hasattr(comm, "py2f") and hasattr(comm, "Iallreduce") and comm):
            raise Error(f"comm must be a communicator of mpi4py, such as MPI.COMM_WORLD, but is {comm!r}")
        fault = ""
        if threads is not None and not (isinstance(threads, int | np.integer) and threads > 0):
            fault = f"threads must be a whole number above 0, but is {threads!r}"
        if timeout is not None and not (isinstance(timeout, int | float | np.number) and timeout > 0):
            fault = f"timeout must be above 0, but is {timeout!r}"
        seconds = _core.usual_timeout if fault or timeout is None else float(timeout)
        with self._starting:
            ranks = next((known for own, its, known in self._known if own is comm and its == seconds), None)
            votes = [bool(fault), self._alone is not None, ranks is None]
            is_faulty, has_started, is_new = votes if comm is None else self._meet(comm, votes, seconds)
            if is_faulty:
                raise OptionError(fault or "another rank has a bad value for threads or timeout")
            notes = []
            if self._alone is None:
                # Ranks share out their node's cores only if none of them has taken any yet.
                handle = None if comm is None or has_started else comm.py2f()
                notes = self.run(lambda: _core.start_runtime(handle, int(threads or 0), seconds))
                self._alone = Ranks(self.run(lambda: _core.Context.of(None, seconds)))
            if threads not in (None, running := self._alone.context.threads):
                notes.append(
                    f"threads={threads} has no effect, since this process has started with {running}"
                )
            if comm is None:
                ranks = self._alone
            elif is_new or ranks is None:
                ranks = Ranks(self.run(lambda: _core.Context.of(comm.py2f(), seconds)))
                self._known.insert(0, (comm, seconds, ranks))
        ranks.agree(lambda: warn(notes))
        return ranks

    def _meet(self, comm: Any, votes: list[bool], seconds: float) -> list[bool]:
        """Whether each holds on any rank. There may be no Context yet, so it keeps its own time."""
        self._ballots = np.array([votes, votes], dtype=np.int64)  # which MPI may touch after a timeout
        request, deadline = comm.Iallreduce(*self._ballots), time.monotonic() + seconds
        while not request.Test():
            if time.monotonic() > deadline:
                self._has_timed_out = True
                raise TimeoutError(
                    f"waited {seconds:g} s for another rank to call Talus; if it is only slow, raise timeout"
                )
            time.sleep(0.0005)
        return [count > 0 for count in self._ballots[1]]

    def _submit(self, work: Callable[[], T], future: "Future[T]", stop: _core.StopFlag | None) -> None:
        if self._process not in (None, os.getpid()):
            raise Error(
                "this process was forked from one that had used Talus, whose threads it lacks; "
                "use the start method 'spawn' or 'forkserver'"
            )
        with self._queueing:
            self._leave_if_exiting()
            if self._process is None:
                self._process = os.getpid()
                threading.Thread(target=self._serve, name="talus", daemon=True).start()
                atexit.register(self._exit)
            self._jobs.put((work, future))
            self._unfinished[future] = stop
            future.add_done_callback(self._unfinished.pop)

    def _leave_if_exiting(self) -> None:
        """Ends another thread in silence, since Python aborts if one is printing while it shuts down."""
        if self._is_exiting and threading.current_thread() is not threading.main_thread():
            raise SystemExit

    def _end(self, future: "Future[Any]") -> None:
        if stop := self._unfinished.get(future):
            stop.set()
        if future in self._unfinished:
            future.exception()

    def _exit(self) -> None:
        if os.getpid() != self._process:  # a forked one
            return
        with self._queueing:
            self._is_exiting = True
        for future in list(self._unfinished):
            self._end(future)
        if self._has_timed_out:  # MPI_Finalize would wait for the silent rank
            sys.stdout.flush()
            time.sleep(0.5)  # MPICH's launcher drops the messages that it has not yet read
            sys.modules["mpi4py.MPI"].COMM_WORLD.Abort(1)
        _core.stop_runtime_at_exit()

    def _serve(self) -> None:
        while True:
            self._settle(*self._jobs.get())

    def _settle(self, work: Callable[[], T], future: "Future[T]") -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            self._has_timed_out |= isinstance(error, TimeoutError)
            future.set_exception(error)


engine = Engine()
