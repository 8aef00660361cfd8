"""--patience ends with the model of the lowest validation loss, also across checkpoints."""

import random
import re
import unittest

from harness import CliTest, on_gpu, read_safetensors

OVERFITTING = {
    "mf": "mf train --train ratings --test-every 4 --grid 2 --lambda 0 --step 0.1 --epochs",
    "mlp": "mlp train --train samples --test-every 2 --hidden 32 --batch 8 --step 0.003 --epochs",
    "logreg": "logreg train --train samples --test-every 2 --lambda 0 --optimizer gd --step 2 --iterations",
}


class EarlyStoppingTest(CliTest):
    def setUp(self):
        super().setUp()
        draw = random.Random(3)
        cells = draw.sample([(i, j) for i in range(30) for j in range(30)], 500)
        self.write("ratings", "".join(f"{i} {j} {i % 3 + j % 2 + draw.gauss(0, 1)}\n" for i, j in cells))
        rows = [[draw.gauss(0, 1) for _ in range(20)] for _ in range(120)]
        self.write(
            "samples", "".join(f"{str(x)[1:-1]}, {int(x[0] + x[1] > draw.gauss(0, 1))}\n" for x in rows)
        )

    def test_the_best_model_is_kept(self):
        for name, words in OVERFITTING.items():
            with self.subTest(name):
                events = self.events(f"{words} 200 --patience 4 --model best", ranks=2)
                unit = "iteration" if name == "logreg" else "epoch"
                _, best, loss = min(
                    (e["validation_loss"], e[unit], e["test_loss"]) for e in events[unit] if e[unit] > 0
                )
                done = events["done"][0]
                self.assertEqual((done["kept"], done[unit + "s"]), (best, best + 4))
                self.assertAlmostEqual(done["test_loss"], loss)
                if name == "mf" and on_gpu():
                    continue
                self.talus(f"{words} {best} --validation-fraction 0.1 --model short", ranks=2)
                expected = read_safetensors(self.folder / "short")[1]
                self.assertEqual(read_safetensors(self.folder / "best")[1], expected)

                for steps in best + 2, 200, 200:
                    resumed = self.events(
                        f"{words} {steps} --patience 4 --checkpoint {name} --resume --model pieces", ranks=2
                    )
                    self.assertEqual(read_safetensors(self.folder / "pieces")[1], expected)
                self.assertEqual(resumed[unit][-1][unit], best + 4)

    def test_a_best_state_that_is_lost_is_not_made_up(self):
        for name, words in OVERFITTING.items():
            with self.subTest(name):
                keep = f"--checkpoint {name} --resume"
                best = self.folder / f"{name}.best"
                self.talus(f"{words} 1 --patience 4 {keep}")
                first = best.read_bytes()
                self.talus(f"{words} 200 --patience 4 {keep}")
                best.write_bytes(first)
                self.fails(f"{words} 200 --patience 4 {keep}", f"{name}.best: this file is older")
                best.unlink()
                self.fails(f"{words} 200 --patience 4 {keep}", f"{name}.best: this file is missing", ranks=2)
                self.talus(f"{words} 200 --patience 0 {keep}")
                self.assertIn("since resuming", self.talus(f"{words} 201 --patience 4 {keep}").stderr)

    def test_a_patience_that_is_not_given_has_its_best_state_too(self):
        for name, words in OVERFITTING.items():
            with self.subTest(name):
                keep = f"{words} 200 --checkpoint {name} --resume"
                first = self.talus(f"{keep} --patience 4").stderr
                ending = re.search(r"stopped after .* by --patience\nkept .*\n", first)[0]
                self.assertIn(ending, self.talus(keep).stderr)
                best = (self.folder / f"{name}.best").read_bytes()
                self.fails(f"{keep} --model {name}.best", "overwrite", ranks=2, status=2)
                self.assertEqual((self.folder / f"{name}.best").read_bytes(), best)

    def test_the_test_set_has_no_say(self):
        for name, words in OVERFITTING.items():
            if name == "mf" and on_gpu():
                continue
            data = words.split()[3]
            lines = (self.folder / data).read_text().splitlines(keepends=True)
            self.write("train", "".join(lines[40:]))
            self.write("one", "".join(lines[:20]))
            self.write("other", "".join(lines[20:40]))
            words = re.sub(r"--train \S+ --test-every \d", "--train train", words)
            runs = [f"{words} 200 --patience 4 {test}" for test in ("", "--test one", "--test other")]
            self.assertEqual(len({self.events(run)["done"][0]["checksum"] for run in runs}), 1, name)
            self.fails(f"{runs[0]} --validation-fraction 0", "test set", ranks=2, status=2)


if __name__ == "__main__":
    unittest.main()
