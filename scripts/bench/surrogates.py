#!/usr/bin/env python3
"""Measures surrogates that have no options, in one run and in parts. Needs the package talus."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import talus
from timing import print_table

Table = tuple[Any, Any]
Formula = Callable[[Any], Table]
ROWS, PARTS, TEST_ROWS = (1_000, 5_000, 100_000), 10, 5_000


def arrhenius(u: Any) -> Table:
    t, c = 300 + 1200 * u[0], 10 ** (-4 * u[1])
    return np.column_stack([t, c]), 1e9 * c * np.exp(-7000 / t)


def falloff(u: Any) -> Table:
    t, p, fuel, oxygen = 500 + 2000 * u[0], 10 ** (4 * u[1] - 2), 0.01 + 0.99 * u[2], 0.01 + 0.24 * u[3]
    low, high = 1e3 / t * np.exp(-12000 / t) * p, 10 * t**0.5 * np.exp(-14000 / t)
    return np.column_stack([t, p, fuel, oxygen]), low * high / (low + high) * fuel * oxygen**1.5


def drawn(formula: Formula, rows: int, seed: int) -> Table:
    return formula(np.random.default_rng(seed).random((4, rows)))


def trained(formula: Formula, rows: int, parts: int = 1, by_temperature: bool = False) -> str:
    """The median relative error on other rows, and the seconds."""
    x, y = drawn(formula, rows, 1)
    model, start = talus.MLPRegressor(), time.perf_counter()
    if parts == 1:
        model.fit(x, y)
    else:
        for part in np.split(np.argsort(x[:, 0]) if by_temperature else np.arange(rows), parts):
            model.partial_fit(x[part], y[part])
    seconds = time.perf_counter() - start
    x, y = drawn(formula, TEST_ROWS, 2)
    return f"{np.median(np.abs(model.predict(x) / y - 1)):.2%} in {seconds:.1f} s"


def main() -> None:
    warnings.simplefilter("ignore", talus.Note)
    heading = ["Rate", *(f"{rows:,} rows" for rows in ROWS), f"{ROWS[1]:,} in parts", "In sorted parts"]
    print_table(
        heading,
        [
            [name, *(trained(formula, rows) for rows in ROWS)]
            + [trained(formula, ROWS[1], PARTS, is_sorted) for is_sorted in (False, True)]
            for name, formula in {"Arrhenius": arrhenius, "Falloff": falloff}.items()
        ],
    )


if __name__ == "__main__":
    main()
