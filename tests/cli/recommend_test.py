"""Lists, new users and exports, as a user gets them."""

import ast
import csv
import io
import json
import random
import struct
import unittest

from harness import CliTest

ODD_IDS = ["=1+1", 'say "hi", Al', "007", "東京", "two\nlines", "@home"]


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


class RecommendTest(CliTest):
    def setUp(self):
        super().setUp()
        draw = random.Random(1)
        self.items = ODD_IDS + [f"i{j}" for j in range(24)]
        self.seen = {(f"u{i}", item) for i in range(40) for item in draw.sample(self.items, 12)}
        with open(self.folder / "r.csv", "w", newline="") as file:
            csv.writer(file).writerows(
                [("user", "item", "rating")] + [(*p, draw.randint(1, 5)) for p in sorted(self.seen)]
            )
        self.talus("mf train --train r.csv --rank 3 --lambda 0.001 --model m")

    def lines(self, words, ranks=None):
        return [
            json.loads(line)
            for line in self.talus(f"{words} --format jsonl", ranks=ranks).stdout.splitlines()
        ]

    def test_lists_leave_out_what_was_seen_on_any_ranks(self):
        words = "mf recommend --model m --exclude r.csv --top 100"
        lines = self.lines(words)
        everything = {(f"u{i}", item) for i in range(40) for item in self.items}
        self.assertEqual(sorted((e["user"], e["item"]) for e in lines), sorted(everything - self.seen))
        self.assertEqual(self.lines(words, ranks=3), lines)
        self.write("who", "u3\r\n")
        self.assertEqual(
            self.lines(f"{words} --users u7,u1 --users-file who", ranks=2),
            [e for user in ("u7", "u1", "u3") for e in lines if e["user"] == user],
        )
        self.assertEqual(
            self.fails(f"{words} --users u1,zed", "no user 'zed'", ranks=2).stdout.count("u1"), 0
        )

    def test_csv_ids_stay_text(self):
        rows = table(self.talus("mf similar --model m --top 1").stdout)
        defused = {"=1+1": "'=1+1", "@home": "'@home"}
        self.assertCountEqual([row["item"] for row in rows], [defused.get(i, i) for i in self.items])

    def test_a_new_user_needs_no_training(self):
        self.write("new.csv", "eve,i1,5\neve,i2,1\neve,unheard of,3\n")
        direct = self.lines("mf recommend --model m --new-users new.csv --top 100")
        self.assertCountEqual([e["item"] for e in direct], set(self.items) - {"i1", "i2"})
        self.assertIn(
            "1 entries have an item",
            self.talus("mf fold-in --model m --input new.csv --output n", ranks=2).stderr,
        )
        self.assertEqual(self.lines("mf recommend --model n --exclude new.csv --top 100"), direct)
        liked, disliked, _ = self.lines("mf predict --model n --input new.csv")
        self.assertGreater(liked["prediction"], disliked["prediction"] + 1)
        self.write("swapped.csv", "i1,eve,5\n")
        self.fails("mf recommend --model m --new-users swapped.csv", "--columns")

    def test_exported_factors_give_the_predictions(self):
        self.talus("mf export --model m --output out", ranks=2)
        self.talus("mf export --model m --output out --format mtx")
        records = {}
        for side in "row", "column":
            raw = (self.folder / f"out/{side}_factors.npy").read_bytes()
            end = 10 + struct.unpack_from("<H", raw, 8)[0]
            header = ast.literal_eval(raw[10:end].decode())
            ids = [json.loads(line) for line in (self.folder / f"out/{side}s.jsonl").read_text().splitlines()]
            self.assertEqual(header, {"descr": "<f8", "fortran_order": False, "shape": (len(ids), 3)})
            vectors = list(struct.iter_unpack("<3d", raw[end:]))
            market = (self.folder / f"out/{side}_factors.mtx").read_text().splitlines()[2:]
            self.assertEqual([float(x) for x in market], [v[f] for f in range(3) for v in vectors])
            records[side] = {e["id"]: (e["bias"], v) for e, v in zip(ids, vectors, strict=True)}
        scaling = json.loads((self.folder / "out/scaling.json").read_text())
        for line in self.lines("mf predict --model m --input r.csv"):
            (b, w), (c, h) = records["row"][line["row"]], records["column"][line["column"]]
            product = sum(x * y for x, y in zip(w, h, strict=True))
            self.assertAlmostEqual(line["prediction"], scaling["mean"] + scaling["scale"] * (b + c + product))

    def test_clicks_have_no_ratings_and_bpr_needs_dsgd(self):
        self.write("clicks", "".join(f"u{i} i{j}\n" for i in range(9) for j in range(i, i + 5)))
        self.fails("mf train --train clicks --preset ratings", "--preset als")
        done = self.events("mf train --train clicks --preset bpr --test-every 5")["done"][0]
        self.assertEqual((done["top"], done["test_users"], done["test_rmse"]), (10, 9, None))
        self.fails("mf train --train clicks --preset bpr --algorithm columnwise", "dsgd", status=2)


if __name__ == "__main__":
    unittest.main()
