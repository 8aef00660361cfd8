"""Prints a user's best item from what `talus mf export` wrote: read_factors.py FOLDER USER"""

import json
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
users, items = (
    [json.loads(line) for line in (folder / name).read_text().splitlines()]
    for name in ("rows.jsonl", "columns.jsonl")
)
w = np.load(folder / "row_factors.npy")[[user["id"] for user in users].index(sys.argv[2])]
scores = np.load(folder / "column_factors.npy") @ w + [item["bias"] for item in items]
print(items[scores.argmax()]["id"])
