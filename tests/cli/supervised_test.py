"""What `logreg train` and `mlp train` offer for real tables: classes, weights, validation, going on."""

import csv
import math
import random
import unittest

from harness import DATA, CliTest, read_safetensors

KINDS = {"logreg": "--intercept", "mlp": "--hidden 8 --batch 20 --step 0.02"}
TREES = ["<b>ash", "elm", "oak"]


def tree_rows(count, seed):
    """The elms are rare. The column w is a weight."""
    draw = random.Random(seed)
    rows = []
    for i in range(count):
        tree = 1 if i % 25 == 0 else draw.choice([0, 2])
        soil = draw.choice(["clay", "sand", "=1+1"])
        height, girth = 100 * draw.gauss(tree, 0.5), draw.gauss(tree % 2, 0.5)
        rows.append([f"{height:.1f}", i % 3, soil, f"{girth:.3f}", TREES[tree]])
    return rows


class SupervisedTest(CliTest):
    def write_table(self, name, header, rows):
        self.write(name, "".join(",".join(map(str, row)) + "\n" for row in [header.split(), *rows]))

    def write_trees(self, name, rows):
        self.write_table(name, "height w soil girth label", rows)

    def done(self, words, ranks=None):
        return self.events(words, ranks=ranks)["done"][0]

    def table(self, words, ranks=None):
        return list(csv.DictReader(self.talus(words, ranks=ranks).stdout.splitlines()))

    def test_the_table_of_weights_gives_the_probabilities_of_three_classes(self):
        rows = tree_rows(200, 1)
        self.write_trees("train.csv", rows)
        words = "logreg train --train train.csv --weights w --intercept --standardize --l1 0.02 --model m"
        done = self.done(f"{words} --stragglers 1", ranks=3)
        weights = {row.pop("feature"): row for row in self.table("logreg weights --model m", ranks=2)}
        self.assertEqual(
            list(weights), ["(intercept)", "height", "soil==1+1", "soil=clay", "soil=sand", "girth"]
        )
        nonzeros = sum(float(w) != 0 for name in list(weights)[1:] for w in weights[name].values())
        self.assertTrue(2 <= done["nonzeros"] == nonzeros <= 8, nonzeros)
        for (height, _, soil, girth, _), line in zip(
            rows, self.table("logreg predict --model m --input train.csv"), strict=True
        ):
            values = {"(intercept)": 1, "height": float(height), f"soil={soil}": 1, "girth": float(girth)}
            odds = {
                tree: math.exp(sum(x * float(weights[name][f"weight_{tree}"]) for name, x in values.items()))
                for tree in TREES
            }
            self.assertEqual(line["prediction"], max(odds, key=odds.get))
            self.assertAlmostEqual(float(line["p_elm"]), odds["elm"] / sum(odds.values()), places=12)

    def test_a_weight_counts_as_so_many_copies_of_its_row(self):
        rows = tree_rows(150, 1)
        self.write_trees("weighted.csv", rows)
        self.write_trees("copies.csv", [row for row in rows for _ in range(row[1])])
        for kind, words in [
            ("logreg", "--intercept"),
            ("mlp", "--hidden 4 --batch 999 -e 9 --no-standardize"),
        ]:
            with self.subTest(kind):
                weighted = self.done(f"{kind} train --train weighted.csv --weights W {words}", ranks=2)
                copies = self.done(f"{kind} train --train copies.csv --drop w {words}")
                self.assertAlmostEqual(weighted["train_loss"] / copies["train_loss"], 1, places=4)

    def test_rows_of_weight_0_have_no_part_in_fills_scaling_classes_or_the_split(self):
        rows = [row for row in tree_rows(150, 1) if row[1] > 0]
        rows[5][0] = ""
        self.write_trees("clean.csv", rows)
        self.write_trees("train.csv", [*rows[:50], ["1e9", 0, "clay", "-1e6", "fir"], *rows[50:]])
        for kind, words in KINDS.items():
            with self.subTest(kind):
                command = f"{kind} train {words} --weights w --standardize --test-every 5 --train"
                self.assertEqual(
                    self.done(f"{command} train.csv")["checksum"],
                    self.done(f"{command} clean.csv")["checksum"],
                )

    def test_a_start_that_training_only_spoils_is_kept(self):
        rows = tree_rows(200, 1)
        self.write_trees("old.csv", rows)
        self.write_trees("wrong.csv", [[*row[:-1], TREES[i % 3]] for i, row in enumerate(rows)])
        for kind, words in KINDS.items():
            with self.subTest(kind):
                self.talus(f"{kind} train --train old.csv --drop w --standardize {words} --model old")
                command = (
                    f"{kind} train --train wrong.csv --test old.csv --init-model old {words} --patience 2"
                    " --validation-fraction 0"
                )
                done = self.done(f"{command} --checkpoint {kind}.ckpt")
                self.assertEqual(done["kept"], 0)
                self.assertEqual(
                    self.done(f"{command} --checkpoint {kind}.ckpt --resume")["checksum"], done["checksum"]
                )
                self.fails(f"{command} --weights girth", "a feature of the model", status=2)

    def test_an_mlp_takes_up_a_feature_that_was_constant(self):
        self.write_table("old.csv", "x z label", [[i % 7, 5, i % 2] for i in range(200)])
        self.write_table("new.csv", "x z label", [[i % 7, 100 * (i % 2), i % 2] for i in range(200)])
        self.talus(f"mlp train --train old.csv --standardize {KINDS['mlp']} --model old")
        command = "mlp train --train new.csv --test new.csv --init-model old --batch 20 --step 0.02"
        before = self.talus("mlp predict --model old --input new.csv").stderr
        self.assertIn(f"loss {self.done(f'{command} --epochs 0')['test_loss']:#.6g}", before)
        self.assertEqual(self.done(command, ranks=2)["test_accuracy"], 1)

    def test_sparse_rows_keep_the_digits_of_a_date(self):
        def train(name, origin):
            self.write(
                name,
                "".join(f"{i % 2} 1:{origin + 128 * (i % 2 + i % 3)} {3000 + i % 5}:1\n" for i in range(300)),
            )
            return self.done(f"mlp train --train {name} --standardize {KINDS['mlp']} --epochs 2")[
                "train_loss"
            ]

        self.assertAlmostEqual(train("dates.svm", 13_000_000 * 128) / train("small.svm", 128), 1, delta=0.02)

    def test_the_trivial_predictor_of_several_labels_gives_the_commonest_combination(self):
        lists = ["1,2", "2,3", "1,3", "1,2", "3"]  # each label is in most rows
        self.write("rows.svm", "".join(f"{lists[i % 5]} 1:{i}\n" for i in range(50)))
        done = self.done("mlp train --train rows.svm --test rows.svm --epochs 1", ranks=2)
        self.assertEqual(done["assessment"]["trivial_accuracy"], 0.4)

    def test_bad_weights_are_named(self):
        for weight, message in [("-1", "is negative"), ("", "is missing"), ("heavy", "must be a number")]:
            rows = tree_rows(30, 1)
            rows[20][1] = weight
            self.write_trees("train.csv", rows)
            result = self.fails("mlp train --train train.csv --weights w", message, ranks=2)
            self.assertIn("train.csv:22", result.stderr)
        self.fails(
            "logreg train --train train.csv --weights label --label label", "--weights names", status=2
        )
        self.write("rows.svm", "1 1:2\n0 2:1\n")
        self.fails("logreg train --train rows.svm --weights 1", "--weights is for tables", status=2)

    def test_validation_decides_and_the_test_set_is_assessed(self):
        self.write_trees("train.csv", tree_rows(75, 1))
        test = tree_rows(100, 2)
        self.write_trees("test.csv", test)
        for kind, words in KINDS.items():
            with self.subTest(kind):
                command = f"{kind} train --train train.csv --drop w --standardize {words} --model m"
                command += " --validation-fraction 0.1 --patience 3 --class-weight balanced"
                alone = self.done(command)
                self.assertEqual(alone["assessment"]["set"], "validation")
                self.assertEqual(alone["assessment"]["classes"][1]["rows"], 1)  # of 3 elms

                events = self.events(f"{command} --test test.csv")
                done, steps = events["done"][0], events.get("epoch") or events["iteration"]
                self.assertEqual(done["checksum"], alone["checksum"])
                self.assertAlmostEqual(
                    done["validation_loss"], min(step["validation_loss"] for step in steps)
                )
                predicted = [
                    row["prediction"] for row in self.table(f"{kind} predict --model m --input test.csv")
                ]
                pairs = [(row[-1], name) for row, name in zip(test, predicted, strict=True)]
                counts = [[pairs.count((true, given)) for given in TREES] for true in TREES]
                self.assertEqual(done["assessment"]["confusion"], counts)
                self.assertEqual(done["assessment"]["trivial_accuracy"], max(map(sum, counts)) / 100)

                self.talus("report log.jsonl")
                page = (self.folder / "report.html").read_text()
                self.assertIn("Confusion matrix", page)
                self.assertIn("&#60;b&#62;ash", page)
                self.assertNotIn("<b>ash", page)

    def test_training_goes_on_from_a_model_on_rows_that_lack_a_class_and_a_category(self):
        self.write_trees("old.csv", tree_rows(200, 1))
        rows = [row for row in tree_rows(200, 2) if row[-1] != "elm" and row[2] != "clay"]
        self.write_table("new.csv", "label girth soil w height", [row[::-1] for row in rows])
        for kind, words in KINDS.items():
            with self.subTest(kind):
                self.talus(f"{kind} train --train old.csv --weights w --standardize {words} --model old")
                before = self.talus(f"{kind} predict --model old --input new.csv").stderr
                command = f"{kind} train --train new.csv --test new.csv --init-model old --model new"
                start = self.done(f"{command} {'--epochs' if kind == 'mlp' else '--iterations'} 0")
                self.assertIn(f"loss {start['test_loss']:#.6g}", before)
                self.assertLess(self.done(f"{command} --weights w", ranks=2)["test_loss"], start["test_loss"])
                self.assertIn(
                    "p_elm",
                    self.talus(
                        f"{kind} predict --model new --input old.csv",
                        *(["--probabilities"] if kind == "mlp" else []),
                    ).stdout,
                )
        self.fails(
            "mlp train --train absent --init-model old --hidden 9", "has the hidden layers [8]", status=2
        )
        self.write_trees("new.csv", [[1, 1, "sand", 1, "fir"]])
        self.fails("mlp train --train new.csv --init-model old", "'fir' does not occur in training")

    def test_options_are_checked_before_any_data_is_read(self):
        for words, message in [
            ("logreg train --l1 -1", "--l1 must be"),
            ("logreg train --stragglers 1", "fewer stragglers"),
            ("mlp train --validation-fraction 1", "--validation-fraction must be"),
            ("mlp train --weights w --label w", "--weights names"),
            ("mlp train --dropout 1", "--dropout must be"),
            ("mlp train --dropout 0.1 --hidden none", "acts on hidden layers"),
            ("mlp train --clip-norm nan", "--clip-norm must be"),
            ("mlp train --warmup-epochs -1", "--warmup-epochs must be"),
            ("mlp train --loss squared --class-weight balanced", "--class-weight needs classes"),
        ]:
            with self.subTest(words):
                self.fails(f"{words} --train absent", message, status=2)

    def test_several_labels_from_columns_and_from_libsvm(self):
        draw = random.Random(1)
        points = [(round(draw.gauss(0, 1), 2), round(draw.gauss(0, 1), 2)) for _ in range(300)]
        labels = [(x > 0, y > 0.5) for x, y in points]
        words = ["no", "yes"]
        rows = [[words[a], *point, words[b]] for point, (a, b) in zip(points, labels, strict=True)]
        self.write_table("train.csv", "east x y north", rows)
        lists = [",".join(name for name, has in zip(("3", "10"), own, strict=True) if has) for own in labels]
        lines = [f"{names} 1:{x} 2:{y}\n" for names, (x, y) in zip(lists, points, strict=True)]
        self.write("train.svm", "".join(lines))
        common = f"mlp train {KINDS['mlp']} --test-every 3"
        table = self.done(f"{common} --train train.csv --label east,north --loss binary --model csv")
        self.assertGreater(table["test_accuracy"], 0.9)
        self.assertEqual([label["name"] for label in table["assessment"]["classes"]], ["east", "north"])
        self.assertEqual(self.done(f"{common} --train train.svm --model svm")["checksum"], table["checksum"])

        self.write("new.csv", "y,x\n2,-2\n")
        (line,) = self.table("mlp predict --model csv --input new.csv --probabilities")
        self.assertEqual((line["east"], line["north"]), ("no", "yes"))
        self.write("new.svm", "10 1:-2 2:2\n")
        (same,) = self.table("mlp predict --model svm --input new.svm --probabilities", ranks=2)
        self.assertEqual(same, {"3": "0", "10": "1", "p_3": line["p_east"], "p_10": line["p_north"]})
        self.fails("logreg train --train train.svm", "train.svm:")
        self.write("slip.svm", "1 1:2\n1:3 2:1\n")
        self.fails("mlp train --train slip.svm", "slip.svm:2")

    def test_a_regression_is_plotted_and_its_outputs_have_names(self):
        rows = [[i / 50, 1e4 * math.sin(i / 50), i * 1e-3] for i in range(200)]
        self.write_table("train.csv", "x energy pressure", rows)
        words = "--train train.csv --label energy,pressure --standardize --test-every 4 --model m"
        done = self.done(f"mlp train {KINDS['mlp']} {words}", ranks=2)
        for k, output in enumerate(done["assessment"]["outputs"]):
            self.assertAlmostEqual(output["rmse"] / done["test_rmse"][k], 1, places=4)
            self.assertAlmostEqual(
                1 - (output["rmse"] / output["trivial_rmse"]) ** 2, done["test_r2"][k], places=4
            )
            self.assertAlmostEqual(output["examples"][0][0] / rows[3][k + 1], 1, places=6)
        self.assertEqual(
            list(self.table("mlp predict --model m --input train.csv")[0]), ["energy", "pressure"]
        )
        self.talus("report log.jsonl")
        self.assertIn("Predicted against true: pressure", (self.folder / "report.html").read_text())

    def test_a_million_sparse_features_fit(self):
        """As dense rows, they would take 400 GB."""
        self.write("wide.svm", "".join(f"{i % 2} {1 + i % 2}:1 {10 * i + 10}:1\n" for i in range(100_000)))
        words = "--hidden 4 --batch 10000 --epochs 2 --step 0.05 --test-every 5 --model m"
        self.assertEqual(self.done(f"mlp train --train wide.svm {words}", ranks=2)["test_accuracy"], 1)
        self.write("new.svm", "0 1:1\n1 2:1 2000000:1\n")
        self.assertEqual(
            [row["prediction"] for row in self.table("mlp predict --model m --input new.svm")], ["0", "1"]
        )

    def test_models_of_format_3_open(self):
        self.write("new.csv", "x\n-3\n0\n3\n")
        model = DATA / "logreg-model-v3.safetensors"
        self.assertEqual(read_safetensors(model)[0]["format_version"], "3")
        lines = self.table(f"logreg predict --model {model} --input new.csv")
        self.assertEqual([line["prediction"] for line in lines], ["low", "middle", "high"])
        model = DATA / "mlp-model-v3.safetensors"
        self.assertEqual(read_safetensors(model)[0]["format_version"], "3")
        lines = self.table(f"mlp predict --model {model} --input new.csv")
        self.assertEqual([line["low"] + line["high"] for line in lines], ["10", "00", "01"])


if __name__ == "__main__":
    unittest.main()
