"""Lists from star ratings, and features of items, as a user gets them."""

import csv
import io
import random
import re
import shutil
import unittest

from harness import DATA, CliTest

GENRES = ["drama", "horror", "comedy", "western"]


class LikesTest(CliTest):
    def setUp(self):
        """A user rates two genres, and likes only the first. Films from 80 on have no ratings."""
        super().setUp()
        draw = random.Random(1)
        lines = [
            f"u{user},f{film},{draw.choice([4, 5] if film % 4 == user % 4 else [1, 2])}\n"
            for user in range(200)
            for film in range(80)
            if (film - user) % 4 < 2 and draw.random() < 0.5
        ]
        self.write("r.csv", "user,film,rating\n" + "".join(lines))

    def lists(self, words, **how):
        found = {}
        for row in csv.reader(io.StringIO(self.talus(words, **how).stdout.partition("\n")[2])):
            found.setdefault(row[0], []).append(int(row[2][1:]))
        return found

    def share_liked(self, lists):
        return sum(film % 4 == int(user[1:]) % 4 for user, films in lists.items() for film in films) / sum(
            map(len, lists.values())
        )

    def test_a_low_rating_is_seen_but_is_no_like(self):
        self.write("new.csv", "user,film,rating\nfan,f0,5\nfan,f1,1\nfoe,f0,1\nfoe,f1,5\nglum,f0,1\n")
        for preset in ("ratings", "als", "bpr"):
            self.talus(f"mf train --train r.csv --preset {preset} --rank 8 --model m")
            self.assertGreater(self.share_liked(self.lists("mf recommend --model m --top 3")), 0.95)
            found = self.lists("mf recommend --model m --new-users new.csv --top 100", ranks=2)
            self.assertEqual([film % 4 for film in found["fan"][:3] + found["foe"][:3]], [0, 0, 0, 1, 1, 1])
            self.assertCountEqual(found["fan"], range(2, 80))
            self.assertCountEqual(found["glum"], range(1, 80))
        self.talus("mf train --train r.csv --preset als --rank 8 --min-value 1 --model m")
        self.assertLess(self.share_liked(self.lists("mf recommend --model m --top 10")), 0.9)

    def test_only_high_test_ratings_count(self):
        self.write("t.csv", "user,film,rating\nu0,f2,5\nu1,f3,1\n")
        for preset in ("ratings", "als"):
            done = self.events(f"mf train --train r.csv --preset {preset} --rank 2 --test t.csv --top 5")[
                "done"
            ]
            self.assertEqual(done[0]["test_users"], 1)

    def test_counts_are_not_taken_for_stars(self):
        draw = random.Random(2)
        for name, values in (
            ("rating", [1] * 9 + [7]),
            ("plays", [3, 4, 5]),
            ("x", [2.1, 3.7, 4]),
            ("rating", [1, 2]),
        ):
            lines = (f"u{n % 31},f{n % 37},{draw.choice(values)}\n" for n in range(400))
            self.write("c.csv", f"user,film,{name}\n" + "".join(lines))
            start = self.events("mf train --train c.csv --preset als --rank 2 --epochs 1")["start"][0]
            self.assertIsNone(start["min_value"])

    def test_a_stray_rating_does_not_stretch_the_scale(self):
        self.write("stray.csv", (self.folder / "r.csv").read_text() + "typist,f0,7\n")
        start = self.events("mf train --train stray.csv --rank 2 --epochs 1")["start"][0]
        self.assertTrue(3 < start["min_value"] <= 4)

    def test_odd_ratings_still_give_good_lists(self):
        clean = (self.folder / "r.csv").read_text()
        thumbs = re.sub(
            r",[245]$",
            lambda stars: ",0" if stars[0] == ",2" else ",1",
            clean.replace(",1\n", ",0\n"),
            flags=re.M,
        )
        for preset, text in (("als", clean + "u0,f2,\n"), ("als", clean + "a,f0,7\n"), ("ratings", thumbs)):
            self.write("odd.csv", text)
            self.talus(f"mf train --train odd.csv --preset {preset} --rank 8 --model m")
            lists = self.lists("mf recommend --model m --top 3 --users u1,u2,u3,u4,u5,u6")
            self.assertGreater(self.share_liked(lists), 0.9)

    def test_bare_pairs_after_ratings_are_likes(self):
        self.talus("mf train --train r.csv --preset als --rank 8 --model m")
        self.write("new.csv", "user,film\nu201,f1\nu202,f2\n")
        self.talus("mf train --train new.csv --init-model m --model next")
        self.assertEqual(
            self.share_liked(self.lists("mf recommend --model next --users u201,u202 --top 3")), 1
        )

    def test_a_user_without_ratings_gets_what_most_others_like(self):
        self.write("r.csv", (self.folder / "r.csv").read_text() + "".join(f"{n},f7,4\n" for n in range(50)))
        self.write("users.csv", "age,userId\n1,3.0\n1,4.0\n1,999.0\n")
        self.talus("mf train --train r.csv --user-features users.csv --rank 4 --model m")
        self.assertEqual(self.lists("mf recommend --model m --users 999 --top 1"), {"999": [7]})

    def test_exclude_stands_in_for_the_history(self):
        self.talus("mf train --train r.csv --rank 4 --model m")
        expected = self.talus("mf recommend --model m").stdout
        (self.folder / "m.history").unlink()
        self.assertEqual(self.talus("mf recommend --model m --exclude r.csv", ranks=2).stdout, expected)
        self.assertIn("the factors alone", self.talus("mf recommend --model m --include-seen").stderr)

    def test_options_that_cannot_hold_are_refused(self):
        self.write("pairs.csv", "user,film\na,x\nb,y\n")
        self.write("strangers.csv", "film,genre\nx,drama\n")
        self.write("ids.csv", "film\nf1\nf2\n")
        self.fails("mf train --train r.csv --min-value 6", "the highest value is 5", status=2, ranks=2)
        self.fails("mf train --train pairs.csv --min-value 1", "no values for --min-value", status=2)
        self.fails("mf train --train r.csv --preset bpr --neighbors 5", "is for --preset als", status=2)
        self.fails("mf train --train r.csv --item-features strangers.csv", "none of its 1 ids", ranks=2)
        self.fails("mf train --train r.csv --item-features ids.csv", "no column of features", ranks=2)
        self.write("vectors.csv", 'film,x\nf1,"[0.5, 1.5]"\nf2,"[0.1, 2.5]"\n')
        self.fails("mf train --train r.csv --item-features vectors.csv", "holds lists", ranks=2)
        self.write("flags.csv", "old,long\n" + "0,1\n1,0\n" * 40)
        self.fails("mf train --train r.csv --item-features flags.csv", "cannot have the ids", ranks=2)
        self.talus("mf train --train pairs.csv --rank 2 --model m")
        self.fails("mf recommend --model m --by rating", "needs a model of ratings", status=2)

    def test_features_in_any_form_place_new_films(self):
        films = [(f"f{n}", GENRES[n % 4], n) for n in range(84)]
        tables = [
            "film,tag\n" + "".join(f"{film},{tag}\n{film},colour\n" for film, tag, _ in films),
            "film,tag,count\n" + "".join(f"{film},{n % 4},{n}\n{film},9,{n}\n" for film, _, n in films),
            "Genres;Film\n"
            + "".join(f"{tag.upper() if n > 79 else tag}|x{n};{film}\n" for film, tag, n in films),
            "film,minutes\n"
            + "".join(f"{film},{80 + 30 * (n % 4) + n * 37 % 84 / 10}\n" for film, _, n in films),
            "film,minutes\n"
            + "".join(
                f"{film},{(n % 4) * 30 + n * 37 % 84 / 10 if n != 9 else 'ask'}\n" for film, _, n in films
            ),
            "".join(f"{film} {tag}{' old' * (n % 3)}{' b' * (n % 5)}\n" for film, tag, n in films),
        ]
        self.write("new.txt", "f80\nf81\nf82\nf83\n")
        for n, table in enumerate(tables):
            with self.subTest(table=table[:40]):
                self.write("f.csv", table)
                train = f"mf train --train r.csv --preset {('als', 'ratings')[n % 2]} --rank 8 --model m"
                self.assertIn(
                    "to 4 of the 4 items", self.talus(train, "--item-features=f.csv", ranks=2).stderr
                )
                found = self.lists("mf recommend --model m --only-items new.txt --top 1")
                self.assertGreater(self.share_liked(found), 0.95)

    def test_a_checkpoint_from_before_likes_resumes_with_a_rating_missing(self):
        self.write("gaps.csv", "user,film,rating\na,x,5\na,y,1\nb,x,\nb,z,4\nc,y,2\nc,z,5\n")
        shutil.copy(DATA / "earlier-defaults/missing-rating.checkpoint", self.folder / "c")
        events = self.events("mf train --train gaps.csv --checkpoint c --resume --epochs 2")
        self.assertEqual([epoch["epoch"] for epoch in events["epoch"]], [2])

    def test_a_stored_model_keeps_its_neighbours(self):
        found = self.lists(f"mf similar --model {DATA / 'mf-model-v3.safetensors'} --items f0,f80 --top 2")
        self.assertEqual([film % 4 for film in found["f0"] + found["f80"]], [0] * 4)


if __name__ == "__main__":
    unittest.main()
