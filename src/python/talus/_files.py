"""Opens saved models."""

import json
import os
from typing import Any

from . import _core
from ._engine import engine
from ._errors import Error
from ._estimator import FilePath
from ._factorization import MatrixFactorization
from ._logistic import LogisticRegression
from ._networks import MLPClassifier, MLPRegressor


def _metadata(path: FilePath) -> dict[str, str]:
    """Of a safetensors file, which starts with the length of its JSON header."""
    with open(path, "rb") as file:
        length = int.from_bytes(file.read(8), "little")
        try:
            return dict(json.loads(file.read(min(length, 1 << 24)))["__metadata__"])
        except (ValueError, KeyError, TypeError):
            return {}


def load(
    path: FilePath, *, comm: Any = None, timeout: float | None = None
) -> MatrixFactorization | LogisticRegression | MLPClassifier | MLPRegressor:
    """Opens a model that `save` or the program wrote, or an ONNX file, as a fitted estimator of its kind.

    The estimator has the parameters that give the model its shape, and the defaults of the others.
    A factorization also gets its history, if that file lies beside it. With `comm`, all ranks must
    call it, and a factorization is spread over them.
    """
    ranks = engine.ranks(comm, timeout=timeout)
    metadata = ranks.agree(lambda: _metadata(path))
    kind = (
        "mlp-model" if ranks.agree(lambda: _core.is_onnx(os.fspath(path))) else metadata.get("talus_format")
    )
    if kind == "mf-model":
        model = MatrixFactorization._load(path, ranks)
        preset: Any = metadata.get("method") if metadata.get("method") in ("als", "bpr", "adapm") else None
        factorization = MatrixFactorization(preset=preset, rank=model.rank, comm=comm, timeout=timeout)
        factorization._adopt(model, ranks)
        return factorization
    estimator: LogisticRegression | MLPClassifier | MLPRegressor
    if kind == "logreg-model":
        model = LogisticRegression._load(path, ranks)
        estimator = LogisticRegression(
            intercept=None if model.intercepts().any() else False, comm=comm, timeout=timeout
        )
    elif kind == "mlp-model":
        model = MLPClassifier._load(path, ranks)
        network = model.network()
        if network["loss"] == "squared":
            del network["loss"]
        estimator = (MLPClassifier if model.classes else MLPRegressor)(**network, comm=comm, timeout=timeout)
    else:
        raise Error(
            f"{os.fspath(path)}: this is not a Talus model" + (f", but a file of {kind}" if kind else "")
        )
    estimator._adopt(model, ranks)
    return estimator
