# scripts/reference.py writes this file from the library's tables of options.
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ._estimator import Estimator, FilePath

@dataclass(kw_only=True)
class _Common(Estimator):
    test_fraction: float | None = None
    test_every: int | None = None
    test_seed: int | None = None
    init_model: FilePath | Estimator | None = None
    log: FilePath | None = None
    step: float | None = None
    seed: int | None = None
    patience: int | None = None
    validation_fraction: float | None = None
    max_runtime: float | None = None
    checkpoint: FilePath | None = None
    resume: bool | None = None
    checkpoint_interval: float | None = None
    delimiter: str | None = None
    quotes: Literal["doubled", "backslash", "none"] | None = None
    header: bool | None = None
    skip_lines: int | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None
    missing: Literal["fill", "error", "empty"] | None = None

@dataclass(kw_only=True)
class _Supervised(_Common):
    standardize: bool | None = None
    schedule: Literal["constant", "step", "cosine", "inverse"] | None = None
    decay_factor: float | None = None
    first_index: int | None = None
    label: Sequence[str | int] | str | int | None = None
    drop: Sequence[str | int] | str | int | None = None
    one_hot: bool | None = None
    numeric: Sequence[str | int] | str | int | None = None
    interactions: int | None = None
    weights: str | int | None = None

@dataclass(kw_only=True)
class FactorizationParameters(_Common):
    split: Literal["random", "time", "last"] | None = None
    preset: Literal["ratings", "adapm", "bpr", "als"] | None = None
    rank: int | None = None
    epochs: int | None = None
    l2: float | None = None
    confidence: float | None = None
    neighbors: int | None = None
    min_value: float | None = None
    grid: int | None = None
    precision: Literal["float", "double"] | None = None
    algorithm: Literal["dsgd", "columnwise", "plain_sgd", "als"] | None = None
    nonnegative: bool | None = None
    history: bool | None = None
    top: int | None = None
    stop_on: Literal["loss", "ndcg"] | None = None
    item_features: Any | None = None
    user_features: Any | None = None
    columns: Sequence[str | int] | str | int | None = None
    duplicates: Literal["keep", "first", "last", "mean", "sum", "error"] | None = None

@dataclass(kw_only=True)
class LogisticParameters(_Supervised):
    preset: Literal["tandon"] | None = None
    optimizer: Literal["gd", "nesterov", "lbfgs"] | None = None
    iterations: int | None = None
    tolerance: float | None = None
    l2: float | None = None
    l1: float | None = None
    intercept: bool | None = None
    class_weight: Literal["none", "balanced"] | dict[Any, float] | None = None
    decay_iterations: int | None = None
    evaluate_every: int | None = None
    scheme: Literal["naive", "ignore", "cyclic", "fractional", "partial-cyclic", "partial-fractional"] | None = None
    stragglers: int | None = None
    group_size: int | None = None
    partitions: int | None = None

@dataclass(kw_only=True)
class RegressorParameters(_Supervised):
    hidden: Sequence[int] | int | None = None
    activation: Literal["relu", "tanh", "gelu", "identity", "silu", "softplus", "sigmoid"] | None = None
    residual: bool | None = None
    log_scale: Sequence[str | int] | str | int | None = None
    derivative: Sequence[str | int] | str | int | None = None
    dropout: float | None = None
    epochs: int | None = None
    batch: int | None = None
    optimizer: Literal["sgd", "adam"] | None = None
    momentum: float | None = None
    beta2: float | None = None
    epsilon: float | None = None
    weight_decay: float | None = None
    decay_epochs: int | None = None
    warmup_epochs: float | None = None
    clip_norm: float | None = None
    precision: Literal["float", "bf16", "tf32"] | None = None

@dataclass(kw_only=True)
class ClassifierParameters(RegressorParameters):
    loss: Literal["cross-entropy", "binary", "squared"] | None = None
    class_weight: Literal["none", "balanced"] | dict[Any, float] | None = None
