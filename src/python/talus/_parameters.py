"""The parameters of the estimators, from the library's tables. scripts/reference.py writes their stub."""

import textwrap
from collections.abc import Sequence
from dataclasses import make_dataclass
from typing import Any, Literal

from . import _core
from ._estimator import Estimator, FilePath

_NAMES = {"Any": Any, "Estimator": Estimator, "FilePath": FilePath, "Literal": Literal, "Sequence": Sequence}
_TYPES = {
    "path": "FilePath",
    "table": "Any",
    "widths": "Sequence[int] | int",
    "list": "Sequence[str | int] | str | int",
}
# Where Python takes more than the program does.
_MORE = {
    "class_weight": (" | dict[Any, float]", " A dict gives each class its weight."),
    "init_model": (" | Estimator", " It may also be a fitted estimator."),
    "item_features": ("", " It may be a path, a frame, or a sparse matrix of items by features."),
    "weights": (" | int", " It takes the place of `sample_weight`."),
}


def _parameters_of(name: str, model: str, without: tuple[str, ...] = ()) -> type:
    fields, lines, kinds = [], [], {}
    for parameter, kind, choices, text in _core.parameters[model]:
        if parameter not in without:
            more_type, more_text = _MORE.get(parameter, ("", ""))
            annotation = (f"Literal{choices!r}" if choices else _TYPES.get(kind, kind)) + more_type
            fields.append((parameter, eval(f"{annotation} | None", dict(_NAMES)), None))
            lines += [
                f"{parameter} : {annotation}",
                textwrap.indent(textwrap.fill(f"{text}.{more_text}", 100), "    "),
            ]
            kinds[parameter] = kind
    namespace = {"__doc__": "\n".join(lines), "_kinds": kinds}
    return make_dataclass(
        name, fields, bases=(Estimator,), namespace=namespace, kw_only=True, eq=False, repr=False
    )


FactorizationParameters = _parameters_of("FactorizationParameters", "mf")
LogisticParameters = _parameters_of("LogisticParameters", "logreg")
RegressorParameters = _parameters_of("RegressorParameters", "mlp", without=("loss", "class_weight"))
ClassifierParameters = _parameters_of("ClassifierParameters", "mlp")
