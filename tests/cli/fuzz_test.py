"""Seeded mutations of valid files: the program must accept or refuse each, and never crash."""

import random
import subprocess
import unittest

from harness import DATA, TALUS, CliTest

ROUNDS = 80
PIECES = [
    b"",
    b'"',
    b",",
    b"\n",
    b"\r",
    b" ",
    b"-",
    b"#",
    b"%",
    b"\0",
    b"\xff",
    b"1e999",
    b"0",
    b"9" * 19,
    b"[",
    b"::",
]


def mutated(draw, data):
    for _ in range(draw.randint(1, 3)):
        at = draw.randrange(len(data) + 1)
        data = data[:at] + draw.choice(PIECES) + data[at + draw.choice([0, 1, 1, 5]) :]
    return data


class FuzzTest(CliTest):
    def fuzz(self, words, sample):
        draw = random.Random(sample)
        statuses = set()
        for data in [sample] + [mutated(draw, sample) for _ in range(ROUNDS)]:
            (self.folder / "input").write_bytes(data)
            result = subprocess.run([TALUS, *words.split()], cwd=self.folder, capture_output=True, timeout=60)
            self.assertIn(result.returncode, (0, 1), (data, result.stderr))
            self.assertNotIn(b"error on rank", result.stderr, data)
            statuses.add(result.returncode)
        self.assertEqual(statuses, {0, 1})

    def test_ratings(self):
        for sample in [
            b'user,item,rating\nann,"Up, 2",4.5\nbob,7,-1\n',
            b"1 2 3\n4 5 6\n",
            b"%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1.5\n3 3 2\n",
            b"%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2\n3\n",
        ]:
            self.fuzz("mf train --train input --test input --epochs 1 --rank 2 --grid 2", sample)

    def test_samples(self):
        self.write("y", "0\n1\n")
        header = b"{'descr': '|u1', 'fortran_order': True, 'shape': (2, 2), }"
        for sample in [
            b"0 1:2 3:4\n1 2:1\n",
            b"\0\0\x08\x02\0\0\0\x02\0\0\0\x02abcd",
            b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + b"abcd",
        ]:
            self.fuzz("mlp train --train input --train-labels y --hidden 2 --epochs 0", sample)

    def test_two_classes(self):
        self.fuzz("logreg train --train input --test input --iterations 2", b"0 1:2 3:4\n1 2:1\n")
        words = "logreg train --train input --test input --one-hot --interactions 2"
        self.fuzz(words, b'a,b,label\nx,"y,z",no\nx,,yes\n')

    def test_npz(self):
        self.write("source", "0 1:2 3:4\n1 2:1\n")
        self.talus("convert --train source --output parts")
        path = self.folder / "parts/1.npz"
        sample = path.read_bytes()
        path.unlink()
        path.symlink_to("../input")
        self.fuzz("logreg train --train parts", sample)

    def test_model(self):
        self.write("pairs", "ann Heat\n")
        self.fuzz("mf predict --model input --input pairs", (DATA / "mf-model-v1.safetensors").read_bytes())


if __name__ == "__main__":
    unittest.main()
