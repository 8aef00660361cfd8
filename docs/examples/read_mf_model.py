"""Predicts one value from a model, with NumPy alone: read_mf_model.py MODEL ROW COLUMN"""

import sys
from itertools import pairwise

from safetensors.numpy import load_file

model = load_file(sys.argv[1])


def index_of(side: str, name: str) -> int:
    text = model[f"{side}_id_bytes"].tobytes()
    return [text[a:b].decode() for a, b in pairwise(model[f"{side}_id_offsets"])].index(name)


i, j = index_of("row", sys.argv[2]), index_of("column", sys.argv[3])
score = (
    model["row_biases"][i] + model["column_biases"][j] + model["row_factors"][i] @ model["column_factors"][j]
)
print(model["mean"][0] + model["scale"][0] * score)
