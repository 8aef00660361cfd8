"""Logistic regression on generated clicks, whose categories differ widely in their frequencies."""

import math
import random
import unittest
from collections import Counter

from harness import CliTest, read_safetensors


class ClicksTest(CliTest):
    def setUp(self):
        super().setUp()
        self.talus("generate clicks --rows 36000 --output clicks")

    def test_the_file_is_the_same_on_any_ranks(self):
        self.talus("generate clicks --rows 36000 --output other", ranks=3)
        text = (self.folder / "clicks").read_text()
        self.assertEqual((self.folder / "other").read_text(), text)
        self.assertAlmostEqual(sum(line[0] == "1" for line in text.splitlines()) / 36000, 0.06, delta=0.015)

    def test_few_rounds_end_within_the_bound_whoever_is_slow(self):
        for more, ranks in ("", None), ("--stragglers 1 --delay 2:20", 4):
            events = self.events(f"logreg train --train clicks --model m {more}", ranks=ranks)
            self.assertTrue(events["done"][0]["converged"])
            self.assertLess(sum(step["rounds"] for step in events["iteration"]), 25)
            tensors = read_safetensors(self.folder / "m")[1]
            weights, slopes = tensors["weights"], Counter()
            for line in (self.folder / "clicks").read_text().splitlines():
                label, *features = (int(field.removesuffix(":1")) for field in line.split())
                score = tensors["intercept"][0] + sum(weights[j - 1] for j in features)
                slope = 1 / (1 + math.exp(-score)) - label
                for j in features:
                    slopes[j - 1] += slope
            squares = sum((slope + 2 * weights[j]) ** 2 for j, slope in slopes.items())
            self.assertLess(squares / 4 / 36000, 1e-4 * events["done"][0]["objective"])

    def test_l1_and_a_tolerance_of_ones_own_converge_too(self):
        for more in "--l1 1e-4", "--no-intercept":
            usual, exact = (
                self.events(f"logreg train --train clicks {more} {tolerance}")["done"][0]
                for tolerance in ("", "--tolerance 1e-8")
            )
            self.assertLess(usual["iterations"], min(120, exact["iterations"]))
            self.assertAlmostEqual(usual["objective"] / exact["objective"], 1, delta=1e-5)

    def test_l1_does_not_stop_before_it_finds_the_difference_of_two_times(self):
        draw, lines = random.Random(1), []
        for _ in range(45000):
            start, length = 1_600_000_000 + draw.randrange(10**8), draw.randrange(600)
            others = [draw.randrange(1, 99) for _ in range(10)]
            label = int(length / 100 + others[0] / 20 + draw.gauss(0, 1) > 5.5)
            lines.append(",".join(map(str, [*others, start, start + length, label])))
        self.write("times.csv", "\n".join(lines))
        usual, exact = (
            self.events(f"logreg train --train times.csv --l1 1e-8 {more}")["done"][0]["objective"]
            for more in ("", "--tolerance 1e-9")
        )
        self.assertAlmostEqual(usual, exact, delta=1e-4)


if __name__ == "__main__":
    unittest.main()
