"""Ratings as people have them. Each file must train as its clean twin does, or be refused by name."""

import io
import itertools
import json
import random
import struct
import unittest
import zipfile

from harness import CliTest, npy

_random = random.Random(17)
PAIRS = _random.sample([(u, i) for u in range(1, 31) for i in range(101, 121)], 240)
ENTRIES = [(u, i, 1 + (u % 3 + i % 3 + _random.randrange(2)) % 5) for u, i in PAIRS]
COLUMNS = {
    "user": [u for u, _, _ in ENTRIES],
    "item": [i for _, i, _ in ENTRIES],
    "value": [v for _, _, v in ENTRIES],
    "unix": [1_580_000_000 + 977 * n for n in range(240)],
    "iso": [f"2024-03-{1 + n % 28:02}T10:{n % 60:02}:00Z" for n in range(240)],
    "date": [f"{1 + n % 28:02}.03.2024" for n in range(240)],
    "year": [1980 + n % 40 for n in range(240)],
    "index": list(range(240)),
    "round": [1 + n // 80 for n in range(240)],
}
TRAIN = "mf train --rank 4 --epochs 2 --grid 2"
BPR = TRAIN + " --preset bpr"


ALL = slice(None)


def table(columns, header=None, delimiter=",", rows=ALL):
    lines = [
        delimiter.join(map(str, row)) for row in zip(*(COLUMNS[c] for c in columns.split()), strict=True)
    ]
    return "\n".join(([header] if header is not None else []) + lines[rows]) + "\n"


class RatingsTables(CliTest):
    def setUp(self):
        super().setUp()
        self.write("clean.csv", table("user item value"))

    def trained(self, command, *paths, ranks=None):
        """What does not depend on racing warps: the data's shape, and the loss before training."""
        events = self.events(command, *(f"--train={path}" for path in paths), ranks=ranks)
        start = events["start"][0]
        return start["rows"], start["columns"], start["entries"], round(events["epoch"][0]["train_loss"], 2)

    def converted(self, text, *more, ranks=None):
        """The entries that Talus finds, as it writes them."""
        self.write("data.txt", text)
        said = self.talus("convert data.txt out.csv", *more, ranks=ranks).stderr
        lines = (self.folder / "out.csv").read_text().splitlines()
        return [tuple(map(int, line.split(","))) for line in lines if line[0].isdigit()], said

    def test_names_decide_in_any_order(self):
        names = {"user": "userId", "item": "Movie ID", "value": "user_rating", "unix": "timestamp"}
        for order in itertools.permutations(names):
            with self.subTest(order):
                text = table(" ".join(order), ",".join(names[column] for column in order))
                self.assertEqual(self.converted(text)[0], ENTRIES)

    def test_usual_layouts(self):
        for columns, header, delimiter in [
            ("index user item value", ",user,item,rating", ","),
            ("index user item value", "Unnamed: 0,taster,wine,points", ","),
            ("index user item value", "\t0\t1\t2", "\t"),
            ("index user item value", "user\titem\trating", "\t"),  # R's row names
            ("user item year value", "user_id,book_id,year,user_rating", ","),
            ("date user item value", "InvoiceDate;CustomerID;ProductID;Amount", ";"),
            ("user item value unix", "user_id:token\titem_id:token\trating:float\ttimestamp:float", "\t"),
            ("iso user item value", None, ","),
            ("index user item value", "index,src,dst,weight", ","),
            ("unix user item value", "created,who,what,points", ","),
            ("item user value", "movies,users,ratings", ","),
            ("user item year value", "user,item,age,label", ","),
            ("user item value", "source,target,weight", ","),
            ("user item value", "x,y,z", ","),
            ("user item value round", "sensor,day,value,flag", ","),
            ("user item value", "sep=;", ";"),
        ]:
            with self.subTest(header):
                self.assertEqual(
                    self.converted(table(columns, header, delimiter), "--as", "ratings")[0], ENTRIES
                )
        text = table("user item value", "user_id|item_id|rating\n-------+------+-----", "|") + "(240 rows)\n"
        self.assertEqual(self.converted(text, ranks=2)[0], ENTRIES)

    def test_times_are_no_ids_and_no_values(self):
        for columns, header in [
            ("iso user item", "time,user,item"),
            ("user date item", "member,date,item"),
            ("user iso item", None),
            ("user item unix", None),
            ("user item unix year", "user_id:token,venue_id:token,timestamp:float,utc_offset:float"),
        ]:
            with self.subTest(header):
                self.assertEqual(self.converted(table(columns, header))[0], PAIRS)
                if columns == "user iso item":  # which could be a value for each user and time
                    self.assertIn("is taken for ids", self.talus(TRAIN + " --train data.txt").stderr)
                else:
                    self.fails("mf train --train data.txt --preset ratings", "--preset als")
                    if "utc_offset" in (header or ""):  # whose numbers could be the ratings
                        self.fails("mf train --train data.txt", "--preset als")
                    else:
                        self.assertIn(
                            "the model is for lists", self.talus(TRAIN + " --train data.txt").stderr
                        )

    def test_the_advice_for_a_doubt_works(self):
        self.write("data.csv", table("round user item value", "round,taster,wine,score"))
        self.fails("mf train --train data.csv", "--columns taster,wine,score", ranks=2)
        chosen = self.trained(TRAIN + " --columns taster,wine,score --model m.st", "data.csv")
        self.assertEqual(chosen, self.trained(TRAIN, "clean.csv"))
        # The model remembers the names.
        self.write("later.csv", table("item round user", "wine,round,taster"))
        predict = "mf predict --model m.st --input"
        self.assertEqual(self.talus(predict, "later.csv").stdout, self.talus(predict, "clean.csv").stdout)

    def test_a_word_in_the_first_rating_is_no_header(self):
        self.write("data.csv", "ann,heat,five\nbob,heat,4\nann,up,3\n")
        self.fails("mf train --train data.csv", "data.csv:1: the value 'five' is not a number")

    def test_missing_ratings_are_skipped_and_counted(self):
        gaps = "77,101,\n1,777,NA\n2,102,NaN\n3,103,null\n"
        text = table("user item value", "user,item,rating") + gaps
        entries, said = self.converted(text, ranks=3)
        self.assertEqual(entries, ENTRIES)
        self.assertIn("missing value are skipped: 4", said)
        self.assertEqual(self.trained(TRAIN + " --model m.st", "data.txt"), self.trained(TRAIN, "clean.csv"))
        self.fails("mf train --train data.txt --missing error", "data.txt:242: the value is missing")
        self.assertEqual(
            len(self.talus("mf predict --model m.st --input data.txt").stdout.splitlines()), 1 + 244
        )

    def test_lists_of_items(self):
        users = dict.fromkeys(COLUMNS["user"])
        pairs = [(u, i) for user in users for u, i in PAIRS if u == user]
        text = "".join(
            " ".join(map(str, [user, *(i for u, i in pairs if u == user)])) + "\n" for user in users
        )
        self.assertEqual(self.converted(text, ranks=2)[0], pairs)
        self.assertEqual(self.trained(BPR, "data.txt")[:3], (30, 20, 240))
        self.fails("mf train --train data.txt --preset ratings", "a list of items")

    def test_a_pivot_table_is_named(self):
        cells = {(u, i): v for u, i, v in ENTRIES}
        for header in (
            "user_id," + ",".join(f"joke{i}" for i in range(20)),
            "," + ",".join(map(str, range(20))),
        ):
            rows = [
                ",".join(map(str, [u, 3, 4, *(cells.get((u, i), "") for i in range(103, 121))]))
                for u in range(31)
            ]
            self.write("data.csv", "\n".join([header, *rows]))
            self.fails("mf train --train data.csv", "pivot table")

    def test_scipy_matrices(self):
        by_row = sorted(ENTRIES)
        by_column = sorted(ENTRIES, key=lambda entry: entry[1])

        def compressed(entries, major, count):
            starts = [sum(entry[major] < n for entry in entries) for n in range(count + 1)]
            return {"indptr": starts, "indices": [entry[1 - major] for entry in entries]}

        for name, entries, arrays in [
            ("csr", by_row, compressed(by_row, 0, 31)),
            ("csc", by_column, compressed(by_column, 1, 121)),
            ("coo", ENTRIES, {"row": COLUMNS["user"], "col": COLUMNS["item"]}),
        ]:
            with self.subTest(name), zipfile.ZipFile(
                self.folder / "m.npz", "w", zipfile.ZIP_DEFLATED
            ) as archive:
                for key, values in {**arrays, "shape": [31, 121], "data": [v for _, _, v in entries]}.items():
                    archive.writestr(
                        key + ".npy", npy("<i4", (len(values),), struct.pack(f"<{len(values)}i", *values))
                    )
                archive.writestr("format.npy", npy("|S3", (), name.encode()))
            self.talus("convert m.npz out.tsv", ranks=3)
            found = [
                tuple(map(int, line.split("\t")))
                for line in (self.folder / "out.tsv").read_text().splitlines()
            ]
            self.assertEqual(found, entries)
        for ranks in (None, 3):  # the matrix has rows and columns without entries
            self.assertEqual(self.trained(TRAIN, "clean.csv", "m.npz", ranks=ranks)[:3], (30, 20, 480))

    def test_other_formats_are_named(self):
        sheet = io.BytesIO()
        with zipfile.ZipFile(sheet, "w") as archive:
            archive.writestr("xl/workbook.xml", "<workbook/>")
        for name, content in {
            "spreadsheet": sheet.getvalue(),
            "Excel": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
            "ARFF": b"% a comment\n@RELATION yield\n@attribute rain numeric\n@data\n1\n",
            "pickle": b"\x80\x04\x95\x10\0\0\0",
            "HDF5": b"\x89HDF\r\n\x1a\n\0",
            "JSON": b'{"user": 1, "item": 2, "rating": 3}\n',
        }.items():
            (self.folder / "data").write_bytes(content)
            for command in ("mf", "logreg"):
                self.fails(f"{command} train --train data", name)

    def test_files_are_joined(self):
        self.write("march.csv", table("user item value", "user,item,rating", rows=slice(100)))
        self.write("april.csv", table("value item user", "stars;movie;member", ";", rows=slice(100, None)))
        split = TRAIN + " --test-every 7 --model m.st"
        self.assertEqual(
            self.trained(split, "march.csv", "april.csv", ranks=2), self.trained(split, "clean.csv", ranks=2)
        )
        recommend = "mf recommend --model m.st --top 3 --exclude "
        both = self.talus(recommend + "march.csv --exclude april.csv", ranks=2).stdout
        self.assertEqual(both, self.talus(recommend + "clean.csv", ranks=2).stdout)
        self.fails(
            TRAIN + " --train clean.csv --test march.csv --test april.csv", "--test is given more", status=2
        )
        self.assertIn("the last one counts", self.talus(TRAIN + " --train clean.csv --epochs 1").stderr)

    def test_ids_with_a_decimal_point_match(self):
        self.write("floats.csv", "".join(f"{u}.0,{i}.0,{v}.0\n" for u, i, v in ENTRIES))
        done = self.events(TRAIN + " --train clean.csv --test floats.csv --model m.st", ranks=2)["done"][0]
        self.assertAlmostEqual(done["test_rmse"], done["train_rmse"], places=4)
        recommend = "mf recommend --model m.st --top 3 --exclude "
        matched = self.talus(recommend + "floats.csv")
        self.assertEqual(matched.stdout, self.talus(recommend + "clean.csv").stdout)

    def test_a_file_that_matches_nothing_is_refused(self):
        self.write("other.csv", "".join(f"u{u},m{i},{v}\n" for u, i, v in ENTRIES))
        self.talus(TRAIN + " --train clean.csv --model m.st")
        for command in (
            TRAIN + " --train clean.csv --test other.csv",
            "mf recommend --model m.st --exclude other.csv",
            "mf recommend --model m.st --exclude clean.csv --exclude other.csv",
            "mf recommend --model m.st --test other.csv",
        ):
            self.fails(command, "other.csv: none of its 240 entries", ranks=2)

    def test_inspect_describes_columns_and_results(self):
        self.write("data.csv", table("iso user item value", "when,user,item,rating") + "2024-04-01,1,101,\n")
        fields = json.loads(self.talus("inspect data.csv --json", ranks=2).stdout)["fields"]
        self.assertEqual(
            [tuple(field.values()) for field in fields],
            [
                ("when", "unused", "time", "2024-03-01 10:00:00 to 2024-04-01", 0),
                ("user", "user", "category", "30 values", 0),
                ("item", "item", "category", "20 values", 0),
                ("rating", "value", "number", "1 to 5", 1),
            ],
        )
        self.talus(
            "mf train --train clean.csv --rank 13 --epochs 1 --model m.st --checkpoint c.st --log run.jsonl"
        )
        self.talus("mf export --model m.st --output factors")
        self.talus("report run.jsonl --output report.html")
        for path, kind, key, value in [
            ("m.st", "mf-model", "rank", "13"),
            ("c.st", "checkpoint", "workload", "mf"),
            ("run.jsonl", "log", "command", "mf train"),
            ("factors", "exported factors", "columns", "20"),
            ("report.html", "report, for a web browser", "fields", None),
        ]:
            facts = json.loads(self.talus("inspect --json", path).stdout)
            self.assertEqual((facts["kind"], facts.get(key)), (kind, value))


if __name__ == "__main__":
    unittest.main()
