"""A factorization keeps its users' entries, and knows whom it has never seen."""

import csv
import io
import random
import shutil
import unittest

from harness import DATA, CliTest, read_safetensors


def ids(tensors, side):
    text, offsets = bytes(tensors[f"{side}_id_bytes"]), tensors[f"{side}_id_offsets"]
    return [text[begin:end].decode() for begin, end in zip(offsets, offsets[1:], strict=False)]


class HistoryTest(CliTest):
    def setUp(self):
        super().setUp()
        draw = random.Random(3)
        pairs = {
            (f"u{u}", f"i{u % 6 * 25 + int(draw.expovariate(0.08))}") for u in range(300) for _ in range(18)
        }
        self.pairs = sorted(pairs)
        draw.shuffle(self.pairs)
        self.table("all.csv", self.pairs)

    def table(self, name, rows, header="user,item"):
        self.write(name, "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")

    def lists(self, words, ranks=None):
        text = self.talus(f"mf recommend {words}", ranks=ranks).stdout
        return [(row["user"], row["item"]) for row in csv.DictReader(io.StringIO(text))]

    def history(self, model):
        """The entries, by the format's description in the manual."""
        _, factors = read_safetensors(self.folder / model)
        _, kept = read_safetensors(self.folder / f"{model}.history")
        items, offsets = ids(factors, "column"), kept["offsets"]
        return sorted(
            (user, items[kept["columns"][at]], *kept.get("values", ())[at : at + 1])
            for row, user in enumerate(ids(factors, "row"))
            for at in range(offsets[row], offsets[row + 1])
        )

    def test_lists_leave_out_seen_items_on_any_ranks(self):
        self.talus("mf train --train all.csv --rank 8 --model m", ranks=3)
        self.assertEqual(self.history("m"), sorted(self.pairs))
        lists = self.lists("--model m")
        self.assertEqual((len(lists), set(lists) & set(self.pairs)), (3000, set()))
        self.assertEqual(self.lists("--model m", ranks=2), lists)
        self.assertGreater(len(set(self.lists("--model m --include-seen")) & set(self.pairs)), 1000)

    def test_a_lost_history_is_asked_for(self):
        self.talus("mf train --train all.csv --rank 8 --model m")
        self.talus("mf train --train all.csv --rank 4 --model other")
        lists = self.lists("--model m")
        (self.folder / "other.history").replace(self.folder / "m.history")
        for model, cause in ("m", "another model"), ("other", "missing"):
            message = self.fails(f"mf recommend --model {model}", cause, ranks=2).stderr
            self.assertRegex(message, "--exclude.*--include-seen")
            self.fails(f"mf train --train all.csv --init-model {model}", cause)
            self.talus(f"mf similar --model {model} --items i1")
        self.assertEqual(self.lists("--model m --exclude all.csv"), lists)
        self.assertTrue(self.lists("--model m --include-seen"))

    def test_no_history_keeps_none_and_no_other_file_is_replaced(self):
        self.write("m.history", "my notes")
        self.fails("mf train --train all.csv --model m", "not a model's history")
        self.talus("mf train --train all.csv --rank 8 --model m --no-history")
        self.assertEqual((self.folder / "m.history").read_text(), "my notes")
        self.assertTrue(set(self.lists("--model m")) & set(self.pairs))

    def test_updates_end_like_training_on_everything(self):
        test, old, days = self.pairs[:800], self.pairs[800:-600], self.pairs[-600:]
        self.table("test.csv", test)
        self.table("both.csv", old + days)
        self.table("day0.csv", old)
        for preset, seeds in ("als", [1]), ("bpr", range(1, 6)):  # BPR moves by 2% with its seed
            whole = updated = 0
            for seed in seeds:
                words = f"mf train --preset {preset} --rank 8 --seed {seed} --test test.csv"
                whole += self.events(f"{words} --train both.csv")["done"][0]["ndcg"]
                self.talus(f"{words} --train day0.csv --model m0")
                for day in 1, 2, 3:
                    self.table("day.csv", days[day - 1 :: 3])
                    update = (
                        f"mf train --train day.csv --test test.csv --init-model m{day - 1} --model m{day}"
                    )
                    (done,) = self.events(update, ranks=day if seed == 1 else None)["done"]
                updated += done["ndcg"]
                self.assertEqual(self.history("m3"), sorted(old + days))
            self.assertGreater(updated, 0.97 * whole, preset)

    def test_no_history_takes_none_from_a_start_model(self):
        self.table("old.csv", self.pairs[100:])
        self.table("new.csv", self.pairs[:100])
        self.talus("mf train --train old.csv --rank 8 --model old")
        events = self.events("mf train --train new.csv --init-model old --no-history -e 1")
        self.assertLess(events["epoch"][-1]["updates"], 1000)
        self.assertIn(
            "forgotten", self.talus("mf train --train new.csv --init-model old --no-history").stderr
        )

    def test_only_new_entries_judge_a_start_model(self):
        self.table("old.csv", self.pairs[:1200])
        self.table("new.csv", self.pairs[1200:])
        self.talus("mf train --train old.csv --rank 8 --model old")
        new, whole = (
            self.events(f"mf train --train {name} --init-model old --patience 2", ranks=ranks)["epoch"][0]
            for name, ranks in (("new.csv", None), ("all.csv", 3))
        )
        self.assertAlmostEqual(new["validation_ndcg"], whole["validation_ndcg"], places=5)

    def test_a_new_rating_replaces_and_a_new_count_adds(self):
        for name, expected in ("rating", 2), ("plays", 7):
            self.table("old.csv", [("a", "x", 5), ("a", "y", 1), ("b", "x", 3)], f"user,item,{name}")
            self.table("new.csv", [("a", "x", 2), ("c", "y", 4)], f"user,item,{name}")
            self.talus("mf train --train old.csv --rank 2 --model old")
            self.talus("mf train --train new.csv --init-model old --model new", ranks=2)
            self.assertEqual(sum(row[2] for row in self.history("new") if row[:2] == ("a", "x")), expected)

    def test_counts_make_lists_and_returns_cancel(self):
        rows = [(*pair, 2) for pair in self.pairs] + [("zoe", "i1", 3), ("zoe", "i1", -3), ("u1", "gone", -1)]
        self.table("t.csv", rows, "CustomerID,item,Quantity")
        (start,) = self.events("mf train --train t.csv --rank 8 --model m", ranks=2)["start"]
        self.assertEqual(start["method"], "als")
        self.assertEqual([row[:2] for row in self.history("m")], sorted(self.pairs))
        self.fails("mf recommend --model m --users zoe", "zoe")
        self.assertEqual(self.lists("--model m --users zoe --unknown-users skip"), [])
        self.assertEqual(len(self.lists("--model m --users zoe --unknown-users popular")), 10)
        self.assertNotIn(("u2", "gone"), self.lists("--model m --users u2 --top 1000"))
        self.assertIn(
            "RMSE", self.talus("mf train --train t.csv --preset ratings --test-every 5 -e 1").stderr
        )

    def test_a_split_by_time_measures_as_two_files_do(self):
        late = [(f"new{k % 40}", item) for k, (_, item) in enumerate(self.pairs[:200])]
        rows = [*self.pairs, *dict.fromkeys(late)]
        cut = len(rows) - len(rows) // 5
        self.table("t.csv", [(*pair, 1 + (k >= cut)) for k, pair in enumerate(rows)], "user,item,timestamp")
        self.table("early.csv", rows[:cut])
        self.table("late.csv", rows[cut:])
        (split,) = self.events("mf train --train t.csv --rank 8 --split time", ranks=2)["done"]
        (files,) = self.events("mf train --train early.csv --rank 8 --test late.csv")["done"]
        self.assertEqual((split["test_users"], split["new_users"]), (files["test_users"], 40))
        self.assertAlmostEqual(split["ndcg"], files["ndcg"], delta=0.02)
        self.assertAlmostEqual(split["new_users_ndcg"], files["new_users_ndcg"], delta=0.02)

    def test_test_pairs_in_training_are_named(self):
        self.table("some.csv", self.pairs[:123])
        self.table("rest.csv", self.pairs[123:])
        warning = r"warning: .*123.*training"
        self.assertRegex(self.talus("mf train --train all.csv --test some.csv -e 1", ranks=2).stderr, warning)
        self.assertNotRegex(self.talus("mf train --train rest.csv --test some.csv -e 1").stderr, warning)

    def test_only_mixed_spellings_of_numbers_get_a_warning(self):
        for second, is_doubtful in ("2.0", False), ("1", True):
            self.table("t.csv", [("1.0", "x"), (second, "y")])
            self.assertEqual("two ids" in self.talus("mf train --train t.csv -e 1").stderr, is_doubtful)

    def test_stored_files_open(self):
        """They are of ann with Heat and Ran, bob with Heat and Up, and cy, who returned Heat."""
        shutil.copy(DATA / "mf-model-v2.safetensors", self.folder / "m")
        shutil.copy(DATA / "mf-history-v1.safetensors", self.folder / "m.history")
        self.assertEqual(sorted(self.lists("--model m", ranks=2)), [("ann", "Up"), ("bob", "Ran")])
        self.fails("mf recommend --model m --users cy", "cy")


if __name__ == "__main__":
    unittest.main()
