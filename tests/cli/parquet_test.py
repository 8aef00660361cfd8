"""Parquet must give what the same table gives as CSV. pyarrow writes both."""

import datetime
import decimal
import random
import subprocess
import sys
import unittest

from harness import SKIPPED, TALUS, CliTest, read_safetensors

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

    def test_a_damaged_file_is_refused(self):
        parquet.write_table(SAMPLES, self.folder / "data.parquet")
        whole = (self.folder / "data.parquet").read_bytes()
        for damaged in (whole[:-100], whole[:5] + bytes(5000) + whole[5005:]):
            (self.folder / "data.parquet").write_bytes(damaged)
            self.fails("inspect data.parquet", "cannot read it as Parquet", ranks=2)


if __name__ == "__main__":
    unittest.main()
