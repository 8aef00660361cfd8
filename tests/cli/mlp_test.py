import csv
import gzip
import json
import math
import os
import random
import re
import struct
import unittest
from pathlib import Path
from unittest import mock

from harness import DATA, CliTest, on_gpu, read_safetensors

DRAW = random.Random(1)
ROWS = [[DRAW.choice([0, DRAW.randrange(256)]) for _ in range(4)] for _ in range(61)]
LABELS = [3 * (row[0] > row[1]) + 4 * (row[2] > 0) for row in ROWS]
TRAIN = "mlp train --hidden 9 --batch 8 -e 2"


def as_float(x):
    return struct.unpack("f", struct.pack("f", x))[0]


SCALED = [[as_float(x / 255) for x in row] for row in ROWS]


def idx(shape, values):
    return bytes([0, 0, 8, len(shape)]) + struct.pack(f">{len(shape)}I", *shape) + bytes(values)


def npy(descr, shape, values, fortran=False):
    header = f"{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    code = {"f4": "f", "f8": "d", "i8": "q"}[descr[1:]]
    data = struct.pack(f"{descr[0]}{len(values)}{code}", *values)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


def lines(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def probabilities_by_hand(path, x):
    metadata, tensors = read_safetensors(path)
    x = [(a - m) * f for a, m, f in zip(x, tensors["input_mean"], tensors["input_factor"], strict=True)]
    for layer in range(int(metadata["layers"])):
        x = [max(a, 0) for a in x] if layer else x
        w, biases = tensors[f"layers.{layer}.weight"], tensors[f"layers.{layer}.bias"]
        x = [b + sum(w[i * len(x) + j] * a for j, a in enumerate(x)) for i, b in enumerate(biases)]
    return [math.exp(a) / sum(map(math.exp, x)) for a in x]


class MlpTest(CliTest):
    def setUp(self):
        super().setUp()
        pairs = list(zip(SCALED, LABELS, strict=True))
        flat = [x for row in SCALED for x in row]
        sparse = [[y, *(f"{j}:{x}" for j, x in enumerate(row, 1) if x)] for row, y in pairs]
        for name, data in {
            "plain.csv": lines([*row, y] for row, y in pairs).encode(),
            "named.csv": lines([["Label", *"abcd"]] + [[y, *row] for row, y in pairs], ";").encode(),
            "x.csv": lines(SCALED).encode(),
            "y.txt": lines([y] for y in LABELS).encode(),
            "svm": lines(sparse, " ").encode(),
            "x.gz": gzip.compress(idx((61, 2, 2), [x for row in ROWS for x in row])),
            "y.idx": idx((61,), LABELS),
            "x.npy": npy("<f4", (61, 4), flat),
            "f.npy": npy(">f8", (61, 4), [row[j] for j in range(4) for row in SCALED], fortran=True),
            "y.npy": npy("<i8", (61,), LABELS),
        }.items():
            (self.folder / name).write_bytes(data)

    def test_every_format_gives_the_same_model(self):
        inputs = ["plain.csv", "named.csv", "svm", "x.gz --train-labels y.idx", "x.npy --train-labels y.txt"]
        inputs += ["f.npy --train-labels y.npy", "x.csv --train-labels y.idx"]
        for ranks in (None, 3):
            runs = [self.events(f"{TRAIN} --train {files}", ranks=ranks) for files in inputs]
            self.assertEqual(len({run["done"][0]["checksum"] for run in runs}), 1)

    def expect_predictions(self, model, ranks):
        output = self.talus("mlp predict --input x.csv --probabilities --model", model, ranks=ranks).stdout
        for line, row in zip(csv.DictReader(output.splitlines()), SCALED, strict=True):
            names = [name for name in line if name != "prediction"]
            expected = probabilities_by_hand(self.folder / model, row)
            self.assertEqual("p_" + line["prediction"], max(zip(expected, names, strict=True))[1])
            for name, probability in zip(names, expected, strict=True):
                self.assertAlmostEqual(float(line[name]), probability, places=5)

    def test_predictions_follow_from_the_tensors(self):
        events = self.events(f"{TRAIN} --train plain.csv --test svm --standardize --model m", ranks=2)
        self.expect_predictions("m", ranks=3)
        found = self.talus("mlp predict --model m --input named.csv").stdout.split()[1:]
        right = sum(int(a) == b for a, b in zip(found, LABELS, strict=True))
        self.assertAlmostEqual(events["epoch"][-1]["test_accuracy"], right / 61)

    def test_the_model_remembers_its_columns(self):
        self.write("first.csv", lines([y, *row] for row, y in zip(SCALED, LABELS, strict=True)))
        self.talus(f"{TRAIN} --train first.csv --label 1 --loss squared --model m")
        outputs = {
            self.talus("mlp predict --model m --input", name).stdout for name in ("first.csv", "x.csv")
        }
        self.assertEqual(len(outputs), 1)
        self.talus(f"{TRAIN} --train named.csv --model m")
        self.write("swapped.csv", "b,a,c,d\n1,2,3,4\n")
        self.write("ordered.csv", "a,b,c,d\n2,1,3,4\n")
        predict = "mlp predict --model m --probabilities --input"
        self.assertEqual(self.talus(predict, "swapped.csv").stdout, self.talus(predict, "ordered.csv").stdout)

    def test_categories_are_matched_by_name_wherever_the_label_stands(self):
        rows = [(colour, i % 2, int(colour == "red")) for i, colour in enumerate(["red", "blue", "tan"] * 20)]
        self.write("train", lines([("colour", "odd", "out"), *rows]))
        self.write("turned", lines([row[::-1] for row in [("colour", "odd", "out"), *rows]]))
        words = "mlp train --train train --one-hot --numeric odd --label 3 --hidden none --step 0.1 -e 40"
        self.assertEqual(self.events(words, "--test", "turned", ranks=2)["done"][0]["test_accuracy"], 1)

    def test_converted_bytes_are_not_taken_for_labels(self):
        (self.folder / "x").write_bytes(idx([61, 4], [x for row in ROWS for x in row]))
        (self.folder / "y").write_bytes(idx([61], LABELS))
        self.fails("convert y scaled --label 1", "are for tables", status=2)
        self.talus("convert y scaled")
        self.fails(f"{TRAIN} --train x --train-labels scaled", "converted as features")

    def test_a_file_sorted_by_class_is_not_taken_for_divergence(self):
        self.write("sorted.csv", "0,rare\n" * 4200 + "0,common\n" * 36000)
        self.assertLess(
            self.events("mlp train --train sorted.csv --hidden none --step 0.1 -e 1")["done"][0][
                "train_loss"
            ],
            0.4,
        )

    def test_bf16_is_close_to_single_precision_or_says_that_it_is_not_there(self):
        self.talus("generate logreg --output samples --rows 600 --columns 40")
        train = "mlp train --train samples --hidden 64,64 -e 3"
        single = self.events(train)["done"][0]
        is_there = "uses single precision" not in self.talus(f"{train} --precision bf16").stderr
        for ranks in (None, 2):
            rounded = self.events(f"{train} --precision bf16 --checkpoint state", ranks=ranks)["done"][0]
            self.assertAlmostEqual(rounded["test_loss"], single["test_loss"], delta=0.003)
            if not ranks:
                self.assertEqual(rounded["checksum"] != single["checksum"], is_there)
        self.fails(f"{train} --checkpoint state --resume --precision float", "precision")

    def test_a_model_of_format_version_1_opens(self):
        self.expect_predictions(DATA / "mlp-model-v1.safetensors", None)

    def test_faults_are_named(self):
        self.write("bad.csv", "1,2,a\n3,x,b\n")
        self.write("bad.svm", "1 1:2\n0 x:1\n")
        self.write("few.txt", "1\n2\n")
        (self.folder / "cut.gz").write_bytes((self.folder / "x.gz").read_bytes()[:-20])
        (self.folder / "nan.npy").write_bytes(npy("<f4", (2, 1), [1, math.nan]))
        for files, message in [
            ("bad.csv", "bad.csv:2: in column 2, the value 'x' is not a number"),
            ("named.csv --train-labels y.txt", "'Label' would be a feature"),
            ("bad.svm", "bad.svm:2: expected index:value"),
            ("x.npy", "x.npy: there are no labels"),
            ("x.npy --train-labels few.txt", "2 labels for the 61 samples"),
            ("cut.gz --train-labels y.idx", "cut.gz: the file is truncated"),
            ("nan.npy --train-labels few.txt --missing error", "sample 2 has a value that is not finite"),
            ("plain.csv --test x.csv", "x.csv: a test set needs samples with labels"),
        ]:
            self.fails(f"{TRAIN} --train {files}", message, ranks=3)

    def test_no_result_that_is_not_finite_counts_as_success(self):
        self.write("small.csv", "".join(f"{i % 7 / 100},{i % 5 / 100},{i % 2}\n" for i in range(50)))
        self.write("huge.csv", "0,0,1\n3e38,-3e38,0\n")
        self.write("targets.csv", "1,2,1e39\n2,1,0.5\n")
        train = "mlp train --train small.csv --standardize"
        self.talus(f"{train} --model model")
        for words, message in [
            (f"{train} --test huge.csv", "huge.csv: the test loss is not finite"),
            (f"{train} --test huge.csv --loss squared --epochs 0", "huge.csv: the test loss is not finite"),
            (
                "mlp train --train targets.csv --log-scale none",
                "targets.csv: the loss is not finite before training",
            ),
            ("mlp predict --model model --input huge.csv", "the prediction for sample 2 is not finite"),
            ("bench mlp --layers 70,50,3,1 --iterations 30 --step 1e3", "the weights have diverged"),
        ]:
            result = self.fails(words, message, ranks=2)
            self.assertNotIn("nan", result.stdout + result.stderr)

    def test_the_variants_of_the_benchmark_agree(self):
        command = "bench mlp --layers 70,50,3,1 --batch-per-rank 9 --warmup 1 --iterations 3 --step 1e-3"
        norms = {}
        for variant in ("ring", "none") if on_gpu() else ("ring", "naive", "mpi", "none"):
            for overlap in (0, 1):
                events = self.events(f"{command} --reduction {variant} --overlap {overlap}", ranks=3)
                norms[variant, overlap] = events["layer"][-1]["trace"]
                self.assertLessEqual({"seconds", "gflops", "gemm_gflops"}, events["done"][0].keys())
        for (variant, _), norm in norms.items():
            self.assertEqual(math.isclose(norm, norms["ring", 1], rel_tol=2e-6), variant != "none", norms)
        if on_gpu():
            self.assertIn("CPU", self.talus(f"{command} --reduction mpi", status=2).stderr)

    def test_the_allreduce_benchmark_logs_each_size(self):
        sizes = self.events("bench allreduce --min-bytes 16384 --max-bytes 65536 --rounds 1", ranks=2)["size"]
        self.assertEqual([size["bytes"] for size in sizes], [16384, 65536])
        for size in sizes:
            self.assertGreater(min(size[key] for key in ("seconds", "ordinary_seconds", "mpi_seconds")), 0)

    def test_narrow_blas_kernels_get_advice_that_helps(self):
        def advice(core):
            with mock.patch.dict(os.environ, OPENBLAS_CORETYPE=core, OPENBLAS_VERBOSE="2"):
                messages = self.talus("mlp train --train samples -e 0").stderr
            if f"Core: {core}" not in messages or "avx2" not in Path("/proc/cpuinfo").read_text() or on_gpu():
                self.skipTest("this needs an OpenBLAS that chooses its kernels, on a processor with AVX2")
            return re.findall(r"try OPENBLAS_CORETYPE=(\w+)", messages)

        self.talus("generate logreg --output samples --rows 20 --columns 2")
        (better,) = advice("Prescott")
        self.assertEqual(advice(better), [])


class TopoTest(CliTest):
    def test_unbound_ranks_divide_the_cores(self):
        facts = json.loads(self.talus("topo --json", ranks=2).stdout)
        cores = min(facts["cores"], len(os.sched_getaffinity(0)))
        self.assertLessEqual(sum(rank["threads"] for rank in facts["ranks"]), max(cores, 2))
        self.assertEqual(facts["ranks"][0]["cpus"] != facts["ranks"][1]["cpus"], cores > 1)

    def test_a_pretended_machine_and_its_warnings(self):
        with mock.patch.dict(os.environ, HWLOC_SYNTHETIC="pack:4 numa:1 core:1 pu:1"):
            facts = json.loads(self.talus("topo --json", ranks=4).stdout)
            self.assertEqual((facts["domains"], facts["warnings"]), (4, []))
            self.assertEqual([rank["domain"] for rank in facts["ranks"]], [0, 1, 2, 3])
            self.assertEqual(facts["rings"], [[0, 1, 2, 3], [0, 3, 2, 1]])
            self.assertIn("span several NUMA domains", self.talus("topo").stdout)
            self.assertIn("share cores", self.talus("topo", ranks=5).stdout)


if __name__ == "__main__":
    unittest.main()
