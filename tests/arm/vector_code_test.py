#!/usr/bin/env python3
"""Checks that the hot loops of a program for 64-bit Arm use its vector registers."""

import re
import subprocess
import sys

FLOATS, DOUBLES = r"\bfml[as]\s+v\d+\.4s", r"\bfml[as]\s+v\d+\.2d"
# A part of a function's name, and an instruction that such a function must have.
KERNELS = [
    ("SimdKernels<float>::train", FLOATS),
    ("SimdKernels<double>::train", DOUBLES),
    ("SimdKernels<float>::rank_pairs", FLOATS),
    ("SimdGradient", DOUBLES),
    ("::Adam", r"\bfsqrt\s+v\d+\.4s"),
    ("collectives::add_into", r"\bfadd\s+v\d+\.4s"),
    ("io::", r"\bshrn\s+v\d+\.8b"),
]

listing = subprocess.run(
    ["aarch64-linux-gnu-objdump", "--disassemble", "--demangle", "--no-show-raw-insn", sys.argv[1]],
    capture_output=True,
    text=True,
    check=True,
).stdout
functions = [text.partition("\n") for text in listing.split("\n\n")]
counts = {
    name: sum(len(re.findall(instruction, code)) for title, _, code in functions if name in title)
    for name, instruction in KERNELS
}
for name, count in counts.items():
    print(f"{count:5} vector instructions in {name}")
sys.exit(0 if all(counts.values()) else "a hot loop has no vector code")
