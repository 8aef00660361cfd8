"""Models are right with no option but the label."""

import csv
import io
import random
import shutil
import statistics
import unittest

from harness import DATA, CliTest, on_gpu, read_safetensors

NO_BETTER = "no better than the trivial predictor"


class DefaultsTest(CliTest):
    def setUp(self):
        super().setUp()
        self.random = random.Random(7)

    def table(self, name, header, rows):
        self.write(name, "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")

    def normals(self, rows, columns):
        return [[round(self.random.gauss(0, 1), 4) for _ in range(columns)] for _ in range(rows)]

    def predictions(self, kind, model, name, ranks=None):
        """The last column."""
        text = self.talus(f"{kind} predict --model {model} --input {name}", ranks=ranks).stdout
        return [float(row[-1]) for row in list(csv.reader(io.StringIO(text)))[1:]]

    def assert_close(self, found, expected, tolerance):
        self.assertLess(max(abs(a - b) for a, b in zip(found, expected, strict=True)), tolerance)

    def test_a_small_table_in_any_units_is_learnt_on_any_ranks(self):
        rows = [(a / 1000, b * 1e6, 9000.5 + 800 * a + 300 * b * b) for a, b in self.normals(300, 2)]
        self.table("t.csv", "a,b,cost", rows)
        for ranks in None, 3:
            (done,) = self.events("mlp train --train t.csv --test-every 5", ranks=ranks)["done"]
            self.assertGreater(done["test_r2"][0], 0.97)
            self.assertIn("validation_loss", done)

    def test_given_epochs_use_all_rows(self):
        self.table("t.csv", "a,b,y", self.normals(200, 3))
        events = self.events("mlp train --train t.csv --epochs 12")
        self.assertEqual([epoch["samples"] for epoch in events["epoch"] if epoch["epoch"]], [200] * 12)
        self.assertEqual(events["done"][0]["kept"], 12)

    def test_columns_far_from_zero_keep_their_digits(self):
        # Floats near 1.7e9 are 128 apart, so they would leave one value of each column.
        times = [round(self.random.uniform(0, 50), 3) for _ in range(300)]
        self.table("t.csv", "start,end", [(1.7e9 + t, 1.7e9 + 0.5 + t / 2) for t in times])
        self.talus("mlp train --train t.csv --model m", ranks=2)
        self.assertEqual(read_safetensors(self.folder / "m")[0]["format_version"], "6")
        self.assert_close(self.predictions("mlp", "m", "t.csv", 3), [1.7e9 + 0.5 + t / 2 for t in times], 1)

    def test_a_network_of_version_4_opens(self):
        self.write("new.csv", "start\n1700000010\n1700000040\n")
        model = DATA / "mlp-model-v4.safetensors"  # of end = 1.7e9 + (start - 1.7e9) / 2
        self.assert_close(self.predictions("mlp", model, "new.csv"), [1.7e9 + 5, 1.7e9 + 20], 0.01)

    def test_no_hidden_layer_gives_least_squares(self):
        x, y = zip(*((1e4 + a, 3 * a + noise) for a, noise in self.normals(150, 2)), strict=True)
        self.table("t.csv", "x,target", zip(x, y, strict=True))
        slope, intercept = statistics.linear_regression(x, y)
        for ranks in None, 3:
            self.talus("mlp train --train t.csv --hidden none --model m", ranks=ranks)
            self.assert_close(self.predictions("mlp", "m", "t.csv"), [slope * v + intercept for v in x], 1e-3)

    def test_whole_numbers_are_quantities_or_classes(self):
        points = self.normals(900, 2)
        centres = self.normals(15, 2)
        codes = [
            (x / 20 + centres[k % 15][0], y / 20 + centres[k % 15][1], k % 15)
            for k, (x, y) in enumerate(points)
        ]
        for name, rows, loss in (
            ("v", [(a, b, round(2e5 + 5e4 * a)) for a, b in points], "squared"),
            ("v", [(a, b, round(60 + 8 * a + b)) for a, b in points], "squared"),
            ("children", [(a, b, round(abs(2 * a))) for a, b in points], "squared"),
            ("v", [(a, b, int(a > 0) + int(b > 0)) for a, b in points], "cross-entropy"),
            ("v", codes, "cross-entropy"),
        ):
            self.table("t.csv", f"a,b,{name}", rows)
            with self.subTest(rows[0]):
                self.assertIn(
                    f"{loss} loss", self.talus("mlp train --train t.csv --epochs 0", ranks=2).stderr
                )

    def test_units_and_origins_do_not_change_logistic_regression(self):
        rows = [(a, b, int(a - b + noise > 2)) for a, b, noise in self.normals(400, 3)]
        self.table("plain.csv", "a,b,label", rows)
        self.talus("logreg train --train plain.csv --model plain")
        expected = self.predictions("logreg", "plain", "plain.csv")
        # At the optimum, an intercept makes the mean probability the share of the class.
        self.assertAlmostEqual(statistics.mean(expected), statistics.mean(row[2] for row in rows), places=5)
        for ranks in None, 3:
            unit, origin = 10 ** self.random.uniform(-6, -3), self.random.uniform(1e8, 2e9)
            self.table("other.csv", "a,b,label", [(a * unit, origin + 1000 * b, y) for a, b, y in rows])
            self.talus("logreg train --train other.csv --model other", ranks=ranks)
            self.assert_close(self.predictions("logreg", "other", "other.csv"), expected, 1e-4)

    def test_indicators_keep_their_scale(self):
        flags = [(int(k % 100 == 0), int(self.random.random() < 0.5)) for k in range(400)]
        rows = [
            (rare, common, int(rare or self.random.random() < 0.2 + common / 2)) for rare, common in flags
        ]
        self.table("t.csv", "rare,common,label", rows)

        def objective(option):
            return self.events(f"logreg train --train t.csv {option}")["done"][0]["objective"]

        self.assertAlmostEqual(objective(""), objective("--no-standardize"), places=8)
        self.assertLess(objective("--standardize"), objective("") - 1e-3)

    def test_ids_are_left_out_and_counters_of_time_stay(self):
        noise = self.normals(200, 1)
        for name, more, is_left_out in (
            ("RowNumber", "", True),
            ("customer_id", "", True),
            ("customer_id", "--numeric customer_id", False),
            ("step", "", False),
            ("year", "", False),
        ):
            self.table("t.csv", f"{name},a,label", [(k + 1, noise[k][0], int(k >= 100)) for k in range(200)])
            for kind, ranks in ("logreg", None), ("mlp", 2):
                with self.subTest(kind, name=name, more=more):
                    (done,) = self.events(f"{kind} train --train t.csv --test-every 4 {more}", ranks=ranks)[
                        "done"
                    ]
                    self.assertEqual(done["test_accuracy"] < 0.8, is_left_out)

    def test_a_useless_model_says_so(self):
        points = self.normals(600, 3)
        self.table("noise.csv", "a,b,label", [(a, b, int(c > 0.6)) for a, b, c in points])
        self.table("values.csv", "a,b,target", points)
        self.table("rule.csv", "a,b,label", [(a, b, int(a > 0.6)) for a, b, _ in points])
        for words in (
            "logreg train --train noise.csv",
            "mlp train --train noise.csv",
            "mlp train --train values.csv",
        ):
            self.assertEqual(self.talus(f"{words} --test-every 3", ranks=2).stderr.count(NO_BETTER), 1, words)
        for kind in "logreg", "mlp":
            self.assertNotIn(NO_BETTER, self.talus(f"{kind} train --train rule.csv --test-every 3").stderr)

    def test_doubtful_runs_get_a_note(self):
        rows = [(a, round(40 + 8 * a + b)) for a, b in self.normals(600, 2)]
        self.table("many.csv", "a,target", rows)
        self.table("few.csv", "a,target", rows[:30])
        self.assertIn("a network", self.talus("logreg train --train many.csv --iterations 1").stderr)
        self.assertIn("too few rows", self.talus("mlp train --train few.csv").stderr)
        self.assertNotIn("too few rows", self.talus("mlp train --train many.csv").stderr)

    def test_the_test_set_has_no_say_in_stopping(self):
        for name in "train", "one", "two":
            self.table(name, "a,b,label", [(a, b, int(a + c > 0)) for a, b, c in self.normals(200, 3)])
        for kind in "logreg", "mlp":
            one, two = (
                self.events(f"{kind} train --train train --test {name} --patience 2")["done"][0]
                for name in ("one", "two")
            )
            self.assertEqual((one["kept"], one["validation_loss"]), (two["kept"], two["validation_loss"]))
            self.assertNotEqual(one["test_loss"], two["test_loss"])

    def test_a_factorization_measures_its_test_set_beside_a_validation_set(self):
        self.talus("generate ratings --train r.csv --test t.csv --rows 80 --columns 50 --entries 2500")
        with (self.folder / "t.csv").open() as file:
            values = [float(row["value"]) for row in csv.DictReader(file)]
        for algorithm in "dsgd", "als", "columnwise":
            words = f"mf train --train r.csv --patience 2 --rank 4 --algorithm {algorithm}"
            (done,) = self.events(f"{words} --test t.csv --model m", ranks=2)["done"]
            errors = [(a - b) ** 2 for a, b in zip(self.predictions("mf", "m", "t.csv"), values, strict=True)]
            self.assertAlmostEqual(done["test_loss"], statistics.mean(errors), places=4)
            (alone,) = self.events(words, ranks=2)["done"]
            self.assertAlmostEqual(
                done["validation_loss"], alone["validation_loss"], places=1 if on_gpu() else 4
            )

    def test_a_start_model_passes_on_what_was_given(self):
        self.table("t.csv", "a,b,label", [(a, b, int(a + c > 0)) for a, b, c in self.normals(200, 3)])
        self.talus("generate ratings --train r.csv --rows 50 --columns 30 --entries 600")
        for words, name in (
            ("logreg train --train t.csv", "lambda"),
            ("mf train --train r.csv", "lambda"),
            (
                "mlp train --train t.csv",
                "dropout",
            ),
        ):
            self.talus(f"{words} --{name} 0.125 --model start")
            self.assertEqual(self.events(f"{words} --init-model start")["start"][0][name], 0.125)
            self.assertEqual(self.events(f"{words} --init-model start --{name} 0")["start"][0][name], 0)

    def test_a_default_network_resumes_to_the_same_model(self):
        self.table("t.csv", "a,b,target", [(a, b, a * b + c / 2) for a, b, c in self.normals(300, 3)])
        words = "mlp train --train t.csv"
        (whole,) = self.events(words)["done"]
        self.talus(f"{words} --checkpoint kept --resume --max-runtime 1e-6", status=75)
        resumed = self.events(f"{words} --checkpoint kept --resume")["done"][-1]
        self.assertEqual(resumed["kept"], whole["kept"])
        self.assertAlmostEqual(resumed["train_loss"], whole["train_loss"], places=5)
        self.fails(f"{words} --checkpoint new --model new.best", "overwrite", status=2)

    def test_checkpoints_with_other_defaults_resume_to_their_result(self):
        """Their runs learnt from ids, scaled nothing, made classes of numbers, and predicted counts."""
        shutil.copytree(DATA / "earlier-defaults", self.folder, dirs_exist_ok=True)
        for line in (self.folder / "runs.txt").read_text().splitlines():
            name, loss, words = line.split(maxsplit=2)
            with self.subTest(words):
                done = self.events(f"{words} --checkpoint {name} --resume")["done"][-1]
                tolerance = 0.1 if words.startswith("mf") and on_gpu() else 1e-3
                self.assertAlmostEqual(done["train_loss"] / float(loss), 1, delta=tolerance)


if __name__ == "__main__":
    unittest.main()
