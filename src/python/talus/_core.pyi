from typing import Any, TypeAlias

from numpy.typing import NDArray

from ._data import Source
from ._estimator import Settings

_Array: TypeAlias = NDArray[Any]

parameters: dict[str, list[tuple[str, str, list[str], str]]]
usual_timeout: float

def version() -> str: ...
def start_runtime(communicator: int | None, threads: int, timeout: float, /) -> list[str]: ...
def is_onnx(path: str, /) -> bool: ...

class Context:
    @staticmethod
    def of(communicator: int | None, timeout: float, /) -> Context: ...
    def allgather(self, own: bytes, /) -> list[bytes]: ...
    rank: int
    size: int
    threads: int

class StopFlag:
    def set(self) -> None: ...

class Ratings:
    deviation: float

# The estimators reach these through `Estimator._kind` and `_model`, which may be of any kind.
class LogregModel: ...
class MlpModel: ...
class MlpParts: ...

class MfModel:
    has_history: bool
    def ids(self, users: bool, /) -> list[str]: ...
    def factors(self, users: bool, /) -> tuple[_Array, _Array]: ...
    def read(
        self, context: Context, settings: Settings, source: Source, needs_values: bool, keeps_all: bool, /
    ) -> Ratings: ...
    def suggest(
        self, context: Context, for_users: bool, query: Settings, seen: Ratings | None, /
    ) -> list[tuple[str, list[str], list[float]]]: ...
