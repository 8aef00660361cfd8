"""Samples as people have them. Python works out the features that each table must give."""

import csv
import datetime
import json
import math
import random
import statistics
import struct
import unittest

from harness import DATA, CliTest, npy, read_safetensors

LOGREG = "logreg train --intercept"
MLP = "mlp train --standardize --hidden 16 --batch 16 --step 0.01 --epochs 15"


def passengers(count=240, seed=3):
    """Rows of a table like Titanic's."""
    draw = random.Random(seed)
    for number in range(1, count + 1):
        port, age, paid = draw.choice("SCQ"), draw.randrange(1, 80), draw.random() < 0.5
        yield {
            "Id": number,
            "Survived": "yes" if (port == "C") + paid + (age < 20) + draw.gauss(0, 0.2) > 1.4 else "no",
            "Name": f"Guest {number}, Deck B",
            "Age": draw.choice(["", "NA", "?", "NaN", "null"]) if number % 8 == 0 else age,
            "Port": "" if number % 30 == 0 else port,
            "Paid": "TRUE" if paid else "FALSE",
            "Fare": f"${draw.randrange(500, 5000):,}.25",
        }


class SampleTables(CliTest):
    def write_rows(self, name, rows, columns=None):
        rows = list(rows)
        with (self.folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)

    def read_rows(self, name, delimiter=","):
        with (self.folder / name).open(newline="") as file:
            return list(csv.DictReader(file, delimiter=delimiter))

    def features(self, text, *more, ranks=None):
        """The dense features that Talus makes of a table, row after row."""
        self.write("data.txt", text)
        self.talus("convert data.txt data.st --as samples", *more, ranks=ranks)
        return list(read_safetensors(self.folder / "data.st")[1]["features"])

    def done(self, command, *more, ranks=None):
        return self.events(command, *more, ranks=ranks)["done"][-1]

    def test_numbers_booleans_and_times(self):
        def days(*parts):
            return datetime.datetime(*parts, tzinfo=datetime.timezone.utc).timestamp() / 86400

        for fields, values in [
            (['"52,310.75"', '"1,200"', "3"], [52310.75, 1200, 3]),
            (["$310.20", "-$5.00", '"($1,000.50)"'], [310.2, -5, -1000.5]),
            (['"$1,200"', "$950", '"$3,000"'], [1200, 950, 3000]),
            (['" $465,660.30 "', " $-   ", '" $ (5.25)"'], [465660.3, 0, -5.25]),
            (["13.5%", "0", "-2 %"], [13.5, 0, -2]),
            (['"1.234,5 €"', '"2,25 €"', "1.000 €"], [1234.5, 2.25, 1000]),
            (["Yes", "no", "TRUE"], [1, 0, 1]),
            (["t", "f", "t"], [1, 0, 1]),
            (
                ["2024-03-01", "2024-03-02T12:00:00+06:00", "3 Mar 2024"],
                [days(2024, 3, d, h) for d, h in [(1, 0), (2, 6), (3, 0)]],
            ),
            (
                ["03/04/2024", "25/04/2024", "1/5/2024"],
                [days(2024, 4, 3), days(2024, 4, 25), days(2024, 5, 1)],
            ),
            (
                ["03/04/2024", "4/25/2024 6:00 PM", "1/5/24"],
                [days(2024, 3, 4), days(2024, 4, 25, 18), days(2024, 1, 5)],
            ),
            (["1", " ", "4"], [1, 2.5, 4]),
        ]:
            with self.subTest(fields):
                self.assertEqual(
                    self.features("x,label\n" + "".join(f"{f},{n % 2}\n" for n, f in enumerate(fields))),
                    values,
                )

    def test_what_is_in_doubt_is_refused(self):
        for fields, cause in [
            (["1.5", "2", "2O", "4"], "data.csv:4: in column x, the value '2O' is not a number"),
            (["31", "unknown", "45", "unknown"], "data.csv:3: in column x, the value 'unknown'"),
            (["1.5", "-", "2.5", "unknown", "3.5"], "data.csv:3: in column x, the value '-'"),
            (["03/04/2024", "05/06/2024"], "whether the day or the month comes first"),
            (["$3", "€4"], "not all in one unit"),
            (["13%", "0.2"], "not all in one unit"),
            (['"1,500"', '"2,250"'], "--decimal point"),
        ]:
            with self.subTest(fields):
                self.write("data.csv", "x,label\n" + "".join(f"{f},{n % 2}\n" for n, f in enumerate(fields)))
                self.fails("logreg train --train data.csv", cause, ranks=2)

    def test_an_index_is_passed_over(self):
        rows = "".join(f"{n},{n % 3}.5,{n % 2}\n" for n in range(1, 5))
        for text in (
            ",a,target\n" + rows,
            ",0,1\n" + rows,
            "a,species\n" + rows,
            '"a" "b"\n' + rows.replace(",", " "),
        ):
            with self.subTest(text):
                self.assertEqual(self.features(text), [1.5, 2.5, 0.5, 1.5])

    def test_a_header_may_have_numbers(self):
        rows = "".join(f"{n * n},{n}.5,{7 - n},{n % 2}\n" for n in range(1, 5))
        for header, columns in [
            (",2019,2020,2021", 2),
            ("400,410,420,protein", 3),
            ("u,inf,v,w", 3),
            ("rownames,5,9,1", 2),
        ]:
            self.assertEqual(len(self.features(header + "\n" + rows)), 4 * columns, header)

    def test_names_alone_leave_plain_numbers(self):
        text = "Survived,name,x\n" + "".join(f"{n % 2},guest{n},{n}.5\n" for n in range(30))
        self.assertEqual(self.features(text, ranks=2), [n + 0.5 for n in range(30)])

    def test_the_advice_on_a_stray_word_works(self):
        rows = ({**row, "Children": "3+" if row["Id"] == 7 else row["Id"] % 3} for row in passengers())
        self.write_rows("data.csv", rows, ["Age", "Paid", "Children", "Port", "Survived"])
        self.fails(LOGREG + " --train data.csv", "--one-hot --numeric Age,Paid")
        said = self.talus(LOGREG + " --train data.csv --one-hot --numeric Age,Paid").stderr
        self.assertIn("booleans in column Paid; categories in columns Children, Port", said)

    def test_a_mixed_table_trains_and_the_model_keeps_its_schema(self):
        rows = list(passengers())
        self.write_rows("data.csv", rows)
        ages = [row["Age"] for n, row in enumerate(rows) if n % 4 != 3 and isinstance(row["Age"], int)]
        later = [{**row, "Age": "", "Survived": ""} for row in rows[:9]]
        self.write_rows("gaps.csv", later, ["Fare", "Survived", "Paid", "Port", "Age"])
        self.write_rows(
            "filled.csv",
            ({**row, "Age": statistics.fmean(ages)} for row in later),
            ["Age", "Port", "Paid", "Fare"],
        )
        for command in (LOGREG, MLP):
            with self.subTest(command):
                train = command + " --train data.csv --label Survived --test-every 4"
                said = self.talus(train).stderr
                for note in (
                    "30 in column Age",
                    "8 in column Port",
                    "--drop Name",
                    "--numeric Id",
                    "categories in column Port",
                ):
                    self.assertIn(note, said)
                self.assertGreater(
                    self.done(train + " --drop Id --model m.st", ranks=2)["test_accuracy"], 0.75
                )
                predict = command.split()[0] + " predict --model m.st --input "
                more = ["--probabilities"] if command == MLP else []
                found, expected = (
                    self.talus(predict + f, *more).stdout.splitlines()[1:] for f in ("gaps.csv", "filled.csv")
                )
                self.assertEqual(len(found), 9)
                for ours, theirs in zip(found, expected, strict=True):
                    self.assertAlmostEqual(float(ours.split(",")[-1]), float(theirs.split(",")[-1]), places=5)
                self.fails(train + " --missing error", "data.csv:9: in column Age, the value")

    def test_rows_without_a_label_are_skipped(self):
        rows = list(passengers())
        self.write_rows("clean.csv", rows)
        self.write_rows("data.csv", [*rows[:5], {**rows[5], "Port": "X", "Survived": "NA"}, *rows[5:]])
        self.write_rows("first.csv", rows[:100])
        self.write_rows("second.csv", rows[100:])
        train = LOGREG + " --label Survived --drop Id,Name --test-every 4 --train "
        expected = self.done(train + "clean.csv", ranks=2)["checksum"]
        self.assertEqual(self.done(train + "data.csv", ranks=2)["checksum"], expected)
        self.assertEqual(self.done(train + "first.csv --train second.csv", ranks=2)["checksum"], expected)
        self.assertIn("missing label are skipped: 1", self.talus(train + "data.csv").stderr)

    def test_labels_match_in_another_spelling(self):
        rows = list(passengers())
        self.write_rows("train.csv", rows)
        self.write_rows("test.csv", ({**row, "Survived": row["Survived"].upper() + "."} for row in rows))
        for command in (LOGREG, MLP):
            train = command + " --train train.csv --label Survived --test "
            self.assertEqual(
                self.done(train + "test.csv")["test_loss"], self.done(train + "train.csv")["test_loss"]
            )
            self.assertIn("'NO.' to 'no'", self.talus(train + "test.csv").stderr)

    def test_a_class_may_lie_wholly_in_the_held_out_rows(self):
        self.write("data.csv", "".join(f"{n % 2}.{n},{9 if n == 3 else n % 2}\n" for n in range(40)))
        self.assertAlmostEqual(
            self.done(MLP + " --train data.csv --test-every 4", ranks=2)["test_accuracy"], 0.9
        )

        self.write("two.csv", "".join(f"{n % 2}.{n},{int(n == 3)}\n" for n in range(40)))
        self.assertAlmostEqual(
            self.done(LOGREG + " --train two.csv --test-every 4", ranks=2)["test_accuracy"], 0.9
        )

    def test_measurements_that_became_categories_get_advice(self):
        draw = random.Random(1)
        points = [(draw.gauss(0, 1), draw.gauss(0, 1)) for _ in range(300)]
        self.write(
            "rare.csv", "a,b,label\n" + "".join(f"{a:.4f},{b:.4f},{int(a > 0.7)}\n" for a, b in points)
        )
        self.assertIn("--numeric a,b", self.talus("logreg train --train rare.csv --one-hot").stderr)

    def test_units_do_not_matter_under_standardize(self):
        draw = random.Random(2)
        points = [(draw.gauss(5, 1), draw.gauss(0, 1)) for _ in range(200)]
        results = []
        for x_unit, y_unit in [(1, 1), (1e20, 3e5), (1e-27, 1e-19)]:
            rows = [{"a": a * x_unit, "b": b, "lift": (a + b) * y_unit, "drag": a - b} for a, b in points]
            self.write_rows("data.csv", rows)
            done = self.done(
                MLP + " --train data.csv --label drag --label lift --test data.csv --model m.st", ranks=2
            )
            self.talus("mlp predict --model m.st --input data.csv --output out.csv")
            for k, name in enumerate(["drag", "lift"]):
                labels = [row[name] for row in rows]
                errors = [
                    float(row[name]) - y for row, y in zip(self.read_rows("out.csv"), labels, strict=True)
                ]
                rmse = math.sqrt(statistics.fmean(e * e for e in errors))
                self.assertAlmostEqual(done["test_rmse"][k] / rmse, 1, places=3)
                self.assertAlmostEqual(
                    done["test_r2"][k], 1 - rmse**2 / statistics.pvariance(labels), places=4
                )
            self.assertAlmostEqual(done["test_loss"] / sum(e * e for e in done["test_rmse"]), 1)
            results.append(done["test_r2"])
        self.assertGreater(min(min(r2) for r2 in results), 0.98)

    def test_scaled_labels_survive_a_checkpoint(self):
        self.write("data.csv", "".join(f"{n % 7},{n % 5},{300000.5 + 1000 * (n % 7)}\n" for n in range(70)))
        train = "mlp train --standardize --hidden 4 --train data.csv --epochs "
        self.talus(train + "2 --checkpoint c.st")
        self.assertEqual(
            self.done(train + "4 --checkpoint c.st --resume")["checksum"], self.done(train + "4")["checksum"]
        )
        for version in (1, 2):  # the first has not scaled its labels, and must go on without
            (self.folder / "c.st").write_bytes(
                (DATA / f"regression-checkpoint-v{version}.safetensors").read_bytes()
            )
            loss = self.done(train + "3 --checkpoint c.st --resume")["train_loss"]
            self.assertAlmostEqual(math.log10(loss), 10.96 if version == 1 else 6.48, delta=0.01)

    def test_columns_of_labels_match_by_name(self):
        self.write("x.csv", "a\n" + "".join(f"{n}.5\n" for n in range(20)))
        self.write("y.csv", "width,height\n" + "".join(f"{n}.5,-{n}\n" for n in range(20)))
        self.write("swapped.csv", "Height,Width\n" + "".join(f"-{n},{n}.5\n" for n in range(20)))
        self.write("other.csv", "depth,width\n" + "1,2\n" * 20)
        train = MLP + " --train x.csv --train-labels y.csv --test x.csv --test-labels "
        self.assertEqual(
            self.done(train + "swapped.csv")["test_rmse"], self.done(train + "y.csv")["test_rmse"]
        )
        self.fails(train + "other.csv", "those of training were width, height")

    def test_arrays(self):
        values = [0.5, -2.0, 6e-8, 65504.0, math.nan, 1.5]
        stored = struct.pack("<6e", *values)
        (self.folder / "half.npy").write_bytes(npy("<f2", (3, 2), stored))
        self.talus("convert half.npy half.st", ranks=2)
        expected = list(struct.unpack("<6e", stored))
        expected[4] = (expected[0] + expected[2]) / 2
        self.assertEqual(list(read_safetensors(self.folder / "half.st")[1]["features"]), expected)
        self.fails("convert half.npy half.st --missing error", "sample 3")

    def test_convert_splits_a_table_for_other_tools(self):
        rows = [{key: str(value) for key, value in row.items()} for row in passengers()]
        rows[0]["Name"] = "=1+1"
        self.write_rows("data.csv", rows)
        self.talus("convert data.csv a.csv --label Survived --test-every 4 --test-output b.TSV", ranks=3)
        rows[0]["Name"] = "'=1+1"
        self.assertEqual(self.read_rows("a.csv"), [row for n, row in enumerate(rows) if n % 4 != 3])
        self.assertEqual(self.read_rows("b.TSV", "\t"), rows[3::4])
        self.write("data.svm", "1 2:0.5\n-1 1:3\n")
        self.talus("convert data.svm c.csv")
        self.assertEqual((self.folder / "c.csv").read_text(), "0,0.5,1\n3,0,-1\n")
        self.write("narrow.csv", "age,income,label\n63,41970,1\n34,55200,0\n")
        self.assertIn("2 samples", self.talus("convert narrow.csv n.st").stderr)

    def test_inspect_describes_columns(self):
        rows = list(passengers())
        self.write_rows("data.csv", rows)
        ages = [row["Age"] for row in rows if isinstance(row["Age"], int)]
        fields = json.loads(self.talus("inspect data.csv --label Survived --json", ranks=2).stdout)["fields"]
        self.assertEqual(
            [tuple(field.values()) for field in fields[:6]],
            [
                ("Id", "unused", "number", "1 to 240", 0),
                ("Survived", "label", "category", "2 values", 0),
                ("Name", "unused", "category", None, 0),
                ("Age", "feature", "number", f"{min(ages)} to {max(ages)}", 30),
                ("Port", "feature", "category", "4 values", 8),
                ("Paid", "feature", "boolean", None, 0),
            ],
        )
        self.talus(LOGREG + " --train data.csv --label Survived --model m.st")
        self.assertRegex(
            self.talus("inspect m.st").stdout, rf"Age +feature +number +mean {statistics.fmean(ages):g}\n"
        )

    def test_files_of_version_2_open(self):
        self.write("later.csv", "Paid,Port,Age,Fare\nTRUE,C,,$600.25\nFALSE,S,70,$600.25\n")
        for name in ("logreg", "mlp"):
            lines = self.talus(
                f"{name} predict --input later.csv --model", DATA / f"{name}-model-v2.safetensors"
            ).stdout
            self.assertEqual([line.split(",")[0] for line in lines.splitlines()[1:]], ["yes", "no"])
        facts = json.loads(self.talus("inspect --json", DATA / "samples-v2.safetensors").stdout)
        self.assertEqual((facts["rows"], facts["columns"]), (30, 7))


if __name__ == "__main__":
    unittest.main()
