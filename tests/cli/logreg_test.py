import math
import random
import struct
import unittest
import zipfile

from harness import DATA, CliTest, read_safetensors


def npy(code, values):
    kind = {"d": "<f8", "f": "<f4", "i": "<i4", "q": "<i8"}[code]
    header = f"{{'descr': '{kind}', 'fortran_order': False, 'shape': ({len(values)},), }}\n".encode()
    return (
        b"\x93NUMPY\1\0"
        + struct.pack("<H", len(header))
        + header
        + struct.pack(f"<{len(values)}{code}", *values)
    )


class LogregTest(CliTest):
    def write_animals(self, name, rows, seed):
        """The label follows from the pair of the two categories, and from neither alone."""
        draw = random.Random(seed)
        lines = ["fur,tame,home,age"]
        for _ in range(rows):
            fur, home = draw.randrange(2), draw.randrange(2)
            lines.append(
                f"{['long', 'short'][fur]},{'yes' if fur == home else 'no'},{home},{draw.random():.2f}"
            )
        self.write(name, "\n".join(lines))
        return [line.split(",") for line in lines[1:]]

    def done(self, words, ranks=None):
        return self.events(f"logreg train {words}", ranks=ranks)["done"][0]

    def test_pairs_of_categories_from_csv_to_predictions(self):
        self.write_animals("train.csv", 400, 1)
        rows = self.write_animals("test.csv", 100, 2)
        words = "--train train.csv --test test.csv --label tame --one-hot --numeric age --intercept"
        self.assertLess(self.done(words)["test_auc"], 0.7)
        self.assertEqual(
            self.done(f"{words} --interactions 2 --model m --stragglers 1", ranks=4)["test_auc"], 1
        )

        self.write(
            "new.csv", "id,age,home,fur\n" + "".join(f"9,{age},{home},{fur}\n" for fur, _, home, age in rows)
        )
        header, *lines = self.talus("logreg predict --model m --input new.csv", ranks=3).stdout.splitlines()
        self.assertEqual(header, "prediction,p_yes")
        _, tensors = read_safetensors(self.folder / "m")
        text, offsets = bytes(tensors["feature_id_bytes"]).decode(), tensors["feature_id_offsets"]
        weights = {text[offsets[i] : offsets[i + 1]]: w for i, w in enumerate(tensors["weights"])}
        for line, (fur, tame, home, age) in zip(lines, rows, strict=True):
            names = [f"1={fur}", f"3={home}", f"1={fur}\n3={home}"]
            score = tensors["intercept"][0] + weights["4"] * float(age) + sum(weights[name] for name in names)
            self.assertEqual(line.split(",")[0], tame)
            self.assertAlmostEqual(float(line.split(",")[1]), 1 / (1 + math.exp(-score)), places=12)

    def test_a_model_of_format_1_opens(self):
        self.write("new.csv", "fur,home,age\nlong,0,0.5\nlong,1,0.5\n")
        lines = self.talus(
            "logreg predict --input new.csv --model", DATA / "logreg-model-v1.safetensors"
        ).stdout.split()
        self.assertEqual([line[:10] for line in lines[1:]], ["yes,0.6822", "yes,0.5172"])

    def test_generated_folders_do_not_depend_on_the_ranks(self):
        self.talus("generate logreg --output a --rows 1003 --columns 20 --parts 4")
        self.talus("generate logreg --output b --rows 1003 --columns 20 --parts 4", ranks=3)
        files = [{path.name: path.read_text() for path in (self.folder / name).iterdir()} for name in "ab"]
        self.assertEqual(files[0], files[1])
        counts = {name: len(text.splitlines()) for name, text in files[0].items()}
        self.assertEqual(
            counts,
            {
                "1.dat": 251,
                "2.dat": 251,
                "3.dat": 251,
                "4.dat": 250,
                "label.dat": 1003,
                "test_data.dat": 200,
                "label_test.dat": 200,
            },
        )
        events = self.events("logreg train --train a --preset tandon --step 0.1 --iterations 7")
        self.assertEqual([event["iteration"] for event in events["iteration"]], list(range(1, 8)))
        self.assertGreater(events["done"][0]["test_auc"], 0.95)

    def test_a_converted_folder_trains_like_its_source(self):
        self.write_animals("all.csv", 200, 3)
        source = "--train all.csv --label 2 --one-hot --interactions 2 --test-every 5"
        self.talus(f"convert {source.replace('--train', '--input')} --output parts --parts 3", ranks=2)
        direct, converted = self.done(source), self.done("--train parts")
        self.assertEqual(
            (direct["checksum"], direct["test_loss"]), (converted["checksum"], converted["test_loss"])
        )

    def test_every_command_keeps_a_folders_test_part_apart(self):
        self.talus("generate logreg --output a --rows 100 --columns 5 --parts 2")
        self.assertIn("test part is left out", self.talus("convert a train").stderr)
        self.talus("convert a train --test-output test", ranks=2)
        self.fails("convert train again --test-output none", "needs a test set", status=2)
        for workload in ("logreg", "mlp"):
            with self.subTest(workload):
                losses = {
                    self.events(f"{workload} train --model model {files}")["done"][0]["test_loss"]
                    for files in ("--train a", "--train a --test a", "--train train --test test")
                }
                self.assertEqual(len(losses), 1)
                lines = self.talus(f"{workload} predict --model model --input a", ranks=2).stdout.split()
                self.assertEqual(len(lines), 1 + 20)

    def test_lbfgs_on_part_of_the_rows_has_not_converged(self):
        self.talus("generate logreg --output a --rows 300 --columns 5")
        result = self.talus("logreg train --train a --scheme ignore --delay 1:1000 --log -", ranks=3)
        self.assertIn("has not converged", result.stderr)
        self.assertIn('"converged":false', result.stdout)

    def test_npz_as_numpy_writes_it(self):
        def save(compression=zipfile.ZIP_DEFLATED, **changes):
            arrays = {
                "data": npy("f", [1, 2, 3]),
                "indices": npy("i", [2, 0, 1]),
                "indptr": npy("i", [0, 2, 2, 3]),
                "shape": npy("q", [3, 3]),
            }
            with zipfile.ZipFile(self.folder / "1.npz", "w", compression) as archive:
                for name, data in (arrays | changes).items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        member.write(data)

        self.write("label.dat", "1\n-1\n-1\n")
        self.write("twin", "1 1:2 3:1\n-1\n-1 2:3\n")
        for compression in zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED:
            save(compression)
            self.assertAlmostEqual(
                self.done("--train .")["objective"], self.done("--train twin")["objective"], places=12
            )
        path = self.folder / "1.npz"
        path.write_bytes(path.read_bytes().replace(struct.pack("<3f", 1, 2, 3), struct.pack("<3f", 1, 2, 4)))
        self.fails("logreg train --train .", "CRC error")
        for changes, message in [
            ({"indices": npy("i", [3, 0, 1])}, "an index is outside"),
            ({"indptr": npy("i", [0, 3, 2, 3])}, "indptr must ascend"),
            ({"data": npy("d", [1, 2, 3])[:-1]}, "truncated"),
            ({"format": b"dia"}, "not in CSR, CSC or COO format"),
        ]:
            save(**changes)
            self.fails("logreg train --train .", message, ranks=2)

    def test_libsvm_test_files_of_other_widths(self):
        self.write("train", "0 1:1\n4 2:1\n")
        for text in "0 1:1\n4 2:1 900:5\n", "0 1:1\n4\n":
            self.write("test", text)
            self.assertEqual(self.done("--train train --test test")["test_auc"], 1)

    def test_an_array_with_its_labels_gives_the_model_of_the_same_text(self):
        rows = [(0.1 * i, 1 / (i + 3)) for i in range(20)]
        labels = [int(i % 3 == 0) for i in range(20)]
        header = "{'descr': '<f8', 'fortran_order': False, 'shape': (20, 2), }".ljust(117) + "\n"
        values = b"".join(struct.pack("<2d", *row) for row in rows)
        (self.folder / "x.npy").write_bytes(b"\x93NUMPY\1\0\x76\0" + header.encode() + values)
        self.write("y", "".join(f"{label}\n" for label in labels))
        self.write("text", "".join(f"{a!r},{b!r},{y}\n" for (a, b), y in zip(rows, labels, strict=True)))
        self.talus("convert x.npy binary --labels y", ranks=2)
        expected = self.done("--train text --test text")
        for files in "x.npy --train-labels y --test x.npy --test-labels y", "binary --test text":
            found = self.done(f"--train {files}")
            for key in "checksum", "test_loss":
                self.assertEqual(found[key], expected[key], files)

    def test_a_loss_that_overflows_is_refused(self):
        self.write("train.svm", "1 1:1\n-1 1:-1\n")
        self.write("huge.svm", "-1 1:1.7e308\n" * 9)
        self.talus("logreg train --train train.svm --model model")
        self.fails("logreg predict --model model --input huge.svm", "is far too large")

    def test_bad_input(self):
        self.write("good", "0 1:1\n1 2:1\n")
        self.write("other", "-1 1:1\n1 2:1\n")
        self.write("one", "1 1:1\n1 2:1\n")
        self.write("three", "1,a\n2,b\n3,c\n")
        self.write("idx", "\0\0\x08\x01\0\0\0\x01\x07")
        for words, message, status in [
            ("--train idx", "no labels; give their file, as in --train-labels", 1),
            ("--train three --train-labels three --label 2", "come from another file", 2),
            ("--train one", "every label is '1'", 1),
            ("--train good --test other", "label '-1' does not occur in training, which had '0' and '1'", 1),
            ("--train good --scheme cyclic --stragglers 2", "fewer stragglers than workers", 2),
            ("--train good --delay 3:10", "the workers are ranks 1 to 2", 2),
            ("--train good --delay 10", "of the form RANK:MS", 2),
            ("--train good --model good", "would overwrite", 2),
        ]:
            with self.subTest(words):
                self.fails(f"logreg train {words}", message, ranks=3, status=status)


if __name__ == "__main__":
    unittest.main()
