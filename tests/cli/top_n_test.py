"""Lists from implicit feedback: how they are measured, tuned and served from day to day."""

import csv
import io
import math
import random
import shlex
import statistics
import unittest
from collections import Counter, defaultdict

from harness import CliTest, on_gpu

ALS = "mf train --preset als --rank 6 --train clicks.csv"


def measures(lists, wanted, items):
    """Straight from their definitions, for lists of 10."""
    ndcg, average_precision = [], []
    for user, relevant in wanted.items():
        places = [place for place, item in enumerate(lists[user], 1) if item in relevant]
        most = min(10, len(relevant))
        ideal = sum(1 / math.log2(1 + place) for place in range(1, most + 1))
        ndcg.append(sum(1 / math.log2(1 + place) for place in places) / ideal)
        average_precision.append(sum(hits / place for hits, place in enumerate(places, 1)) / most)
    return {
        "ndcg": statistics.mean(ndcg),
        "map": statistics.mean(average_precision),
        "hit_rate": statistics.mean(value > 0 for value in ndcg),
        "coverage": len({item for user in wanted for item in lists[user]}) / items,
    }


class TopNTest(CliTest):
    def setUp(self):
        """Six groups of users, each with its own items."""
        super().setUp()
        draw = random.Random(1)
        pairs = [
            (f"u{i}", f"i{j}")
            for i in range(120)
            for j in range(90)
            if draw.random() < (0.6 if i % 6 == j % 6 else 0.02)
        ]
        draw.shuffle(pairs)
        self.clicks = [(*pair, 1_600_000_000 + 60 * minute) for minute, pair in enumerate(pairs)]
        self.save("clicks.csv", draw.sample(self.clicks, len(pairs)))

    def save(self, name, clicks):
        self.write(name, "user,item,timestamp\n" + "".join(f"{u},{i},{t}\n" for u, i, t in clicks))

    def lists(self, more, ranks=None):
        found = defaultdict(list)
        for row in csv.DictReader(io.StringIO(self.talus(f"mf recommend {more}", ranks=ranks).stdout)):
            found[row["user"]].append(row["item"])
        return found

    def test_splits_by_time_and_their_measures(self):
        cut = len(self.clicks) - len(self.clicks) // 4
        last = set({click[0]: click for click in self.clicks}.values())
        fraction = (len(self.clicks) - cut) / len(self.clicks)
        for split, held in (f"time --test-fraction {fraction}", set(self.clicks[cut:])), ("last", last):
            with self.subTest(split):
                (done,) = self.events(f"{ALS} --split {split} --model m", ranks=3)["done"]
                seen = [click for click in self.clicks if click not in held]
                self.save("seen.csv", seen)
                wanted = defaultdict(set)
                for user, item, _ in held:
                    wanted[user].add(item)
                lists = self.lists("--model m --exclude seen.csv")
                self.assertEqual(done["test_users"], len(wanted))
                for key, value in measures(lists, wanted, 90).items():
                    self.assertAlmostEqual(done[key], value, msg=key)
                self.assertGreater(done["ndcg"], 3 * done["popularity_ndcg"])
        self.write("pairs", "a b\nc d\n")
        self.assertIn("time", self.talus("mf train --preset als --train pairs --split last", status=1).stderr)

    def test_two_columns_of_times_need_a_choice_which_the_winning_command_drops(self):
        lines = "".join(f"{u},{i},2001-01-{1 + t % 7:02},{t}\n" for u, i, t in self.clicks)
        self.write("two.csv", "user,item,release_date,timestamp\n" + lines)
        words = "mf tune --preset als --rank 2 --trials 1 --train two.csv --split time"
        self.fails(words, "release_date and timestamp")
        self.assertIn("--columns user,item ", self.talus(f"{words} --columns user,item,timestamp").stdout)

    def test_a_count_of_zero_is_no_entry(self):
        liked = "".join(f"{u},{i},{1 + t % 7}\n" for u, i, t in self.clicks)
        others = "".join(f"u{i},i{i % 3},0\n" for i in range(120))
        self.write("liked", liked)
        self.write("mixed", others + liked)
        runs = [
            self.events(f"mf train --preset als --rank 6 --test-fraction 0.2 --train {name}")["done"][0]
            for name in ("liked", "mixed")
        ]
        for key in "train_loss", "ndcg", "popularity_ndcg":
            self.assertAlmostEqual(runs[0][key], runs[1][key], delta=1e-4, msg=key)
        both = self.talus(f"{ALS} --train liked --epochs 1")
        self.assertIn("clicks.csv has no values, so those of the other files are not used", both.stderr)

    def test_the_baseline_lists_the_most_popular_unseen_items(self):
        seen = [(f"u{i}", f"i{j}", 0) for i in range(40) for j in range(i + 1)]
        wanted = {f"u{i}": {f"i{i + 1 + i % 13}"} for i in range(25)}
        self.write("seen", "".join(f"{u} {i}\n" for u, i, _ in seen))
        self.write("test", "".join(f"{u} {i}\n" for u, items in wanted.items() for i in items))
        lists = {f"u{i}": [f"i{j}" for j in range(i + 1, i + 11)] for i in range(25)}
        (done,) = self.events("mf train --preset als --rank 2 --train seen --test test", ranks=2)["done"]
        self.assertAlmostEqual(done["popularity_ndcg"], measures(lists, wanted, 40)["ndcg"])

    def test_patience_keeps_the_highest_ndcg_and_the_report_marks_it(self):
        for words in ALS, "mf train --preset bpr --train clicks.csv --stop-on ndcg":
            events = self.events(f"{words} --test-fraction 0.2 --epochs 200 --patience 3")
            scores = [epoch["validation_ndcg"] for epoch in events["epoch"]]
            self.assertEqual(scores.index(max(scores)), len(scores) - 4)
            self.assertAlmostEqual(events["done"][0]["ndcg"], events["epoch"][-4]["test_ndcg"])
            self.talus("report log.jsonl --output report.html")
            page = (self.folder / "report.html").read_text()
            self.assertIn("NDCG by epoch", page)
            self.assertIn(">kept</text>", page)

    def test_bpr_keeps_its_quality_on_a_large_grid(self):
        words = "mf train --preset bpr --rank 8 --epochs 40 --train clicks.csv --test-fraction 0.2 --grid"
        small, large, spread = (
            self.events(words, grid, ranks=ranks)["done"][0] for grid, ranks in ((1, 0), (16, 0), (16, 3))
        )
        self.assertGreater(large["ndcg"], 0.9 * small["ndcg"])
        if not on_gpu():
            self.assertEqual(large["checksum"], spread["checksum"])

    def test_the_winning_command_trains_the_winner(self):
        for more in "--preset als", "--preset bpr --epochs 9 --grid 2 --folds 3":
            words = f"mf tune --train clicks.csv --trials 8 {more}"
            command = shlex.split(self.talus(words).stdout)
            events = self.events(f"{words} --model best", ranks=2)
            finished = [t for t in events["trial"] if t["epochs"] == events["trial"][0]["epochs"]]
            self.assertLess(len(finished), 8)
            self.assertEqual(events["done"][0]["ndcg"], max(t["ndcg"] for t in finished))
            again = self.events("", *command[1:])["done"][0]
            if not on_gpu():
                self.assertEqual(again["checksum"], events["done"][0]["checksum"])
        self.fails("mf tune --preset als --train clicks.csv --folds 2 --split last", "--folds", status=2)

    def test_a_warm_start_serves_old_and_new_users(self):
        self.talus(f"{ALS} --model old")
        self.save("today.csv", [*self.clicks, *(("eve", f"i{j}", 1_700_000_000) for j in (0, 6, 12, 18))])
        self.talus("mf train --preset als --train today.csv --init-model old --epochs 1 --model new", ranks=2)
        lists = self.lists("--model new --exclude today.csv --top 3")
        self.assertEqual((len(lists), {int(item[1:]) % 6 for item in lists["eve"]}), (121, {0}))
        self.fails("mf train --preset bpr --train today.csv --init-model old", "--preset als", status=2)
        self.write("stars", "a,b,1\nc,d,2\n")
        self.talus("mf train --train stars --model signed")
        self.fails("mf train --train stars --init-model signed --nonnegative", "without", status=2)

    def test_unknown_users_and_lists_of_items(self):
        self.talus(f"{ALS} --model m")
        words = "--model m --users zed,u1 --top 90"
        self.assertEqual(self.fails(f"mf recommend {words}", "no user 'zed'").stdout, "")
        everything = self.lists(f"{words} --unknown-users skip")
        self.assertEqual(list(everything), ["u1"])
        counts = Counter(item for _, item, _ in self.clicks)
        popular = self.lists(f"{words} --unknown-users popular", ranks=2)["zed"]
        self.assertEqual([counts[item] for item in popular], sorted(counts.values(), reverse=True))

        self.write("only", "i1\r\ni2\r\n\r\ni7\r\ni8\r\nsold out\r\n")
        self.write("skip", "i7\n")
        found = self.lists(f"{words} --unknown-users popular --only-items only --skip-items skip", ranks=3)
        for user, items in ("u1", everything["u1"]), ("zed", popular):
            self.assertEqual(found[user], [item for item in items if item in ("i1", "i2", "i8")])


if __name__ == "__main__":
    unittest.main()
