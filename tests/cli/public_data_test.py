import json
import math
import os
import re
import statistics
import unittest
from collections import Counter, defaultdict
from unittest import mock

from harness import CliTest, public_data

PUBLIC = public_data()


class PublicDataTest(CliTest):
    def movielens_rmse(self, scale, shift, options="", ranks=None):
        header, *lines = (PUBLIC / "movielens-small/ratings.csv").read_text().splitlines()
        parts = {"train.csv": [header], "test.csv": [header]}
        for number, line in enumerate(lines, 1):
            user, film, rating, time = line.split(",")
            part = parts["test.csv" if number % 5 == 0 else "train.csv"]
            part.append(f"{user},{film},{float(rating) * scale + shift},{time}")
        for name, part in parts.items():
            self.write(name, "\n".join(part))
        return self.events(f"mf train --train train.csv --test test.csv {options}", ranks=ranks)["done"][0][
            "test_rmse"
        ]

    def test_movielens_with_no_options_at_two_scales(self):
        plain = self.movielens_rmse(1, 0)
        self.assertLessEqual(plain, 0.870)
        self.assertAlmostEqual(self.movielens_rmse(20, 100) / plain, 20, delta=0.2)

    def test_bpr_beats_the_most_popular_list_on_movielens(self):
        path = PUBLIC / "movielens-small/ratings.csv"
        seen, wanted = defaultdict(set), defaultdict(set)
        for number, line in enumerate(path.read_text().splitlines()[1:], 1):
            user, film, stars, _ = line.split(",")
            if number % 5 > 0 or float(stars) >= 3.5:
                (wanted if number % 5 == 0 else seen)[user].add(film)
        popular = [film for film, _ in Counter(f for films in seen.values() for f in films).most_common(3000)]
        gains = [1 / math.log2(place + 2) for place in range(10)]

        def ndcg(user):
            unseen = (film for film in popular if film not in seen[user])
            return sum(g for g, film in zip(gains, unseen, strict=False) if film in wanted[user]) / sum(
                gains[: len(wanted[user])]
            )

        (done,) = self.events("mf train --preset bpr --test-every 5 --train", path, ranks=2)["done"]
        self.assertEqual(done["test_users"], len(wanted))
        self.assertGreater(done["ndcg"], 1.25 * statistics.mean(map(ndcg, wanted)))

    def test_movielens_under_the_store_is_within_a_percent_of_dsgd(self):
        expected = self.movielens_rmse(1, 0, "--epochs 10")
        for algorithm in "columnwise", "plain_sgd":
            for ranks in 2, 4, 8:
                found = self.movielens_rmse(1, 0, f"--epochs 10 --algorithm {algorithm}", ranks)
                self.assertAlmostEqual(found / expected, 1, delta=0.01, msg=(algorithm, ranks))

    def test_a9a_reaches_the_reference_values_past_a_slow_worker(self):
        data = ["--train", PUBLIC / "libsvm/a9a", "--test", PUBLIC / "libsvm/a9a.t", "--evaluate-every", 0]
        for scheme in "naive", "cyclic", "fractional", "partial-cyclic", "partial-fractional":
            with self.subTest(scheme):
                delay = 10000 if scheme in ("cyclic", "fractional") else 2
                words = f"logreg train --no-intercept --scheme {scheme} --delay 2:{delay}"
                steps = self.events(f"{words} --optimizer nesterov --step 0.5", *data, ranks=5)["iteration"]
                for count, objective in (1, 0.544767686181), (10, 0.390445266186), (100, 0.324982200053):
                    self.assertAlmostEqual(steps[count - 1]["objective"], objective, delta=1e-9)
                (done,) = self.events(words, *data, ranks=5)["done"]
                self.assertAlmostEqual(done["objective"], 0.3239203909, delta=1e-9)
                self.assertAlmostEqual(done["test_auc"], 0.9023, delta=1e-4)

    def test_real_topologies(self):
        for name, domains in ("2-sockets", 2), ("4-sockets", 4), ("8-sockets", 8), ("restricted-cpuset", 3):
            with mock.patch.dict(os.environ, HWLOC_XMLFILE=str(PUBLIC / f"topologies/{name}.xml")):
                facts = json.loads(self.talus("topo --json", ranks=domains).stdout)
            self.assertEqual(facts["domains"], domains)
            forward, backward = facts["rings"]
            self.assertEqual((len(set(forward)), backward[1:]), (domains, forward[:0:-1]))
            if name != "restricted-cpuset":  # whose domains differ in size
                self.assertEqual([facts["ranks"][rank]["domain"] for rank in facts["rank_rings"][0]], forward)

    def test_matrix_market_samples(self):
        folder = PUBLIC / "matrix-market"
        cases = re.findall(r"^(\S+\.mtx): (.*)$", (folder / "EXPECTED.txt").read_text(), re.MULTILINE)
        self.assertEqual(len(cases), len(list(folder.glob("*.mtx"))))
        for name, expected in cases:
            with self.subTest(name):
                if expected.startswith("REFUSE"):
                    self.assertRegex(self.talus("inspect", folder / name, status=1).stderr, rf"{name}:\d+: ")
                    continue
                facts = json.loads(self.talus("inspect --json", folder / name).stdout)
                self.assertIn(f"; {facts['rows']}x{facts['columns']}; {facts['entries']} entries", expected)
                self.assertAlmostEqual(facts["sum"], sum(map(float, re.findall(r",([^,]+)\)", expected))))


if __name__ == "__main__":
    unittest.main()
