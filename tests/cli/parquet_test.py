"""Parquet must give what the same table gives as CSV. pyarrow writes both."""

import datetime
import decimal
import json
import random
import subprocess
import sys
import unittest

from harness import DATA, SKIPPED, TALUS, CliTest, read_safetensors

if "Parquet" not in subprocess.run([TALUS, "--version"], capture_output=True, text=True, check=True).stdout:
    print("skipped: this build has no Apache Arrow")
    sys.exit(SKIPPED)
try:
    import pyarrow as pa
    from pyarrow import csv, parquet
except ImportError:
    print("skipped: Python has no pyarrow")
    sys.exit(SKIPPED)

draw = random.Random(5)
ROWS = range(5000)
START = datetime.datetime(2024, 3, 1)
SAMPLES = pa.table(
    {
        "small": pa.array([draw.randrange(-99, 99) for _ in ROWS], pa.int8()),
        "large": pa.array([draw.randrange(2**31, 2**32) for _ in ROWS], pa.uint32()),
        "gaps": [None if n % 7 == 0 else draw.random() for n in ROWS],
        "price": [decimal.Decimal(draw.randrange(-9999, 9999)) / 100 for _ in ROWS],
        "paid": [draw.random() < 0.5 for _ in ROWS],
        "day": [(START + datetime.timedelta(days=n % 90)).date() for n in ROWS],
        "at": [START + datetime.timedelta(seconds=977 * n) for n in ROWS],
        "port": pa.array([draw.choice(["Cork", "Le Havre", None]) for _ in ROWS]).dictionary_encode(),
        "label": [draw.choice(["yes", "no"]) for _ in ROWS],
    }
)
RATINGS = pa.table(
    {
        "rating": [None if n == 9 else draw.randrange(1, 11) / 2 for n in ROWS],
        "item_id": [100000.0 * draw.randrange(1, 50) for _ in ROWS],
        "user_id": [f"u{draw.randrange(200)}" for _ in ROWS],
    }
)


class Parquet(CliTest):
    def tensors(self, path, *more, ranks=None):
        self.talus(f"convert {path} out.st", *more, ranks=ranks)
        return read_safetensors(self.folder / "out.st")[1]

    def test_samples_on_any_ranks(self):
        csv.write_csv(SAMPLES, self.folder / "data.csv")
        expected = self.tensors("data.csv")
        for ranks, options in [
            (None, {}),
            (3, {"compression": "zstd", "use_deprecated_int96_timestamps": True}),
        ]:
            parquet.write_table(
                SAMPLES, self.folder / "data.parquet", row_group_size=700, data_page_size=512, **options
            )
            self.assertEqual(self.tensors("data.parquet", ranks=ranks), expected)
        self.talus("logreg train --train data.parquet --iterations 3 --model m.st")
        predict = "logreg predict --model m.st --input "
        self.assertEqual(self.talus(predict + "data.parquet").stdout, self.talus(predict + "data.csv").stdout)

    def test_a_folder_of_ratings(self):
        (self.folder / "parts").mkdir()
        self.write("parts/_SUCCESS", "")
        for part in range(3):
            parquet.write_table(
                RATINGS.slice(2000 * part, 2000), self.folder / f"parts/{part}.parquet", row_group_size=300
            )
        rows = [row for row in RATINGS.to_pylist() if row["rating"]]
        self.write(
            "data.csv", "".join(f"{row['user_id']},{row['item_id']:.0f},{row['rating']}\n" for row in rows)
        )
        self.assertEqual(self.tensors("parts", ranks=4), self.tensors("data.csv"))
        self.fails(
            "mf train --train parts --missing error", "0.parquet: row 10: the value is missing", ranks=2
        )

    def test_an_index_and_lists_are_left_out(self):
        table = pa.table({"x": [1.5, 2.5], "tags": [[1], [2, 3]], "class": [0, 1], "house": [7, 9]})
        table = table.replace_schema_metadata({"pandas": '{"index_columns": ["house"]}'})
        parquet.write_table(table, self.folder / "data.parquet")
        self.assertEqual(self.tensors("data.parquet")["features"], (1.5, 2.5))
        self.assertIn("holds lists", self.talus("inspect data.parquet").stdout)

    def save(self, name="data.parquet", options=None, **columns):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pa.table(columns), self.folder / name, **(options or {}))

    def converted(self, path, *options, ranks=None):
        self.talus(f"convert {path} out.csv", *options, ranks=ranks)
        return (self.folder / "out.csv").read_text().splitlines()

    def test_words_are_no_gaps(self):
        self.save(size=[1, 2, 3, 4], label=["EU", "NA", "null", None])
        self.assertEqual(self.tensors("data.parquet")["labels"], (0, 1, 2))

    def test_ids_keep_all_their_digits(self):
        ids = [2**63 + 1, 2**63 + 2]
        for kind in (pa.decimal128(20), pa.decimal256(40), pa.uint64()):
            self.save(user=pa.array(ids, kind), item=pa.array([7, 7], pa.decimal128(5)), rating=[1, 2])
            self.assertEqual(self.converted("data.parquet")[1:], [f"{ids[0]},7,1", f"{ids[1]},7,2"])

    def test_durations_count_in_days_whatever_their_unit(self):
        waits = [datetime.timedelta(hours=36), datetime.timedelta(hours=-6)]
        for unit in ("s", "ms", "us", "ns"):
            self.save(wait=pa.array(waits, pa.duration(unit)), label=[0, 1])
            self.assertEqual(self.tensors("data.parquet")["features"], (1.5, -0.25))

    def test_an_earlier_model_goes_on_counting_ticks(self):
        predict = f"logreg predict --model {DATA}/logreg-model-first-conventions.safetensors --input "
        self.save(born=[datetime.date(1990, 3, 25)], wait=pa.array([9], pa.duration("ms")))
        self.write("data.csv", "born,wait\n1990-03-25,9\n")
        self.assertEqual(self.talus(predict + "data.parquet").stdout, self.talus(predict + "data.csv").stdout)

    def test_times_keep_their_fractions(self):
        times = [START + datetime.timedelta(milliseconds=ms) for ms in (400, 320, 80)]
        self.save(user=["u"] * 3, item=["a", "b", "c"], time=pa.array(times, pa.timestamp("ms")))
        self.converted("data.parquet", "--split", "last", "--test-output", "last.csv")
        self.assertEqual((self.folder / "last.csv").read_text(), "user,item\nu,a\n")
        self.assertEqual(
            self.converted("data.parquet", "--label", "item")[1], "u,a,2024-03-01 00:00:00.400000"
        )

    def test_dictionaries_hold_categories(self):
        for codes in ([7, 9, 7, 12], ["7", "9", "7", "12"]):
            self.save(code=pa.array(codes).dictionary_encode(), label=[0, 1, 0, 1])
            field = json.loads(self.talus("inspect --json data.parquet").stdout)["fields"][0]
            self.assertEqual((field["type"], field["range"]), ("category", "3 values"))

    def test_structs_give_columns_and_vectors_are_named(self):
        self.save(size=[{"a": 1.5, "b": {"c": 2}}, None, {"a": 2.5, "b": {"c": 4}}], label=[0, 1, 0])
        self.assertEqual(self.tensors("data.parquet")["features"], (1.5, 2, 2, 3, 2.5, 4))
        vector = {"type": 1, "size": 2, "indices": [0], "values": [0.5]}
        self.save(features=[vector] * 2, weight=[3, 4], label=[0, 1])
        self.fails("logreg train --train data.parquet", "--drop features")
        self.assertEqual(self.tensors("data.parquet", "--drop", "features")["features"], (3, 4))

    def test_folders_give_their_columns(self):
        for year, rating in ((2023, 1), (2024, 2)):
            self.save(f"table/year={year}/kind=a/0.parquet", user=["u"], item=["i"], rating=[rating])
        self.assertEqual(self.converted("table", ranks=3), ["user,item,rating", "u,i,1", "u,i,2"])
        self.assertEqual(
            self.converted("table", "--columns", "year,kind,rating")[1:], ["2023,a,1", "2024,a,2"]
        )
        self.fails("logreg train --train table", "--label kind or --label rating")

    def test_a_changed_page_is_refused(self):
        options = {
            "write_page_checksum": True,
            "compression": None,
            "use_dictionary": False,
            "write_statistics": False,
        }
        self.save(options=options, word=["alpha", "omega"], label=[0, 1])
        path = self.folder / "data.parquet"
        path.write_bytes(path.read_bytes().replace(b"omega", b"OMEGA"))
        self.fails("inspect data.parquet", "checksum")

    def test_too_many_rows_are_refused_from_the_footers(self):
        ones = pa.repeat(pa.scalar(1, pa.int8()), 1 << 21)
        self.save("one.parquet", {"row_group_size": 1 << 21}, user=ones, item=ones, rating=ones)
        (self.folder / "table").mkdir()
        for part in range(2049):
            (self.folder / f"table/{part}.parquet").symlink_to("../one.parquet")
        self.fails("mf train --train table", "use more ranks")

    def test_a_damaged_file_is_refused(self):
        parquet.write_table(SAMPLES, self.folder / "data.parquet")
        whole = (self.folder / "data.parquet").read_bytes()
        for damaged in (whole[:-100], whole[:5] + bytes(5000) + whole[5005:]):
            (self.folder / "data.parquet").write_bytes(damaged)
            self.fails("inspect data.parquet", "cannot read it as Parquet", ranks=2)


if __name__ == "__main__":
    unittest.main()
