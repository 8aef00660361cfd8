"""A build for any x86 processor trains what a native build does, with each of its instruction sets."""

import json
import os
import subprocess
import unittest
from pathlib import Path

from harness import TALUS, CliTest

FLAGS = {"SSE2": "sse2", "AVX2": "avx2", "AVX-512": "avx512vl"}
RUNS = [
    "mf train --train r.csv --rank 32 --epochs 3",
    "mf train --train r.csv --rank 40 --epochs 3 --precision double",
    "mf train --train r.csv --preset als --epochs 2",
    "mf train --train r.csv --preset bpr --epochs 2",
    "logreg train --train samples",
    "mlp train --train samples --hidden 70 --epochs 1",
]


class InstructionsTest(CliTest):
    def output(self, program, words, instructions):
        environment = dict(os.environ, TALUS_INSTRUCTIONS=instructions)
        return subprocess.check_output(
            [program, *words.split()], cwd=self.folder, env=environment, stderr=subprocess.DEVNULL, text=True
        )

    def loss(self, program, words, instructions=""):
        return json.loads(self.output(program, words + " --log -", instructions).splitlines()[-1])[
            "train_loss"
        ]

    def test_each_set_that_the_processor_has(self):
        present = [name for name, flag in FLAGS.items() if flag in Path("/proc/cpuinfo").read_text().split()]
        if not present:
            self.skipTest("this is no x86 processor")
        self.assertIn(f"{present[-1]} kernels", self.output(TALUS, "--version", ""))
        self.talus("generate ratings --train r.csv --rows 900 --columns 400 --entries 50000")
        self.talus("generate logreg --output samples --rows 2000")
        expected = {words: self.loss(os.environ["TALUS_NATIVE_PROGRAM"], words) for words in RUNS}
        for name in present:
            self.assertIn(f"{name} kernels", self.output(TALUS, "--version", name))
            for words, loss in expected.items():
                self.assertAlmostEqual(self.loss(TALUS, words, name) / loss, 1, 3, (name, words))


if __name__ == "__main__":
    unittest.main()
