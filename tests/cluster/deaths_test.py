"""Kills workers with SIGKILL. Needs a launcher and a build with fault tolerance; see .ci/full."""

import contextlib
import os
import random
import signal
import time
import unittest

from harness import read_safetensors
from workloads import WorkloadTest

ITERATIONS = 150
TRAIN = f"logreg train --optimizer nesterov --iterations {ITERATIONS} --threads 1"
KILLS = int(os.environ.get("KILLS", "100"))
# The options, the ranks, and how many workers may die wherever they are.
JOBS = [
    ("--train data --scheme cyclic --stragglers 2", 6, 2),
    ("--train data --scheme fractional --stragglers 1", 4, 1),
    ("--train wide --scheme cyclic --stragglers 1", 4, 1),
    ("--train data --stragglers 1 --group-size 3", 9, 1),
]


class DeathsTest(WorkloadTest):
    def setUp(self):
        super().setUp()
        # Its gradients are too long for MPI to send at once.
        self.write("wide", "".join(f"{row % 2} {row + 1}:1 {20000 - row % 7}:1\n" for row in range(600)))
        self.random = random.Random(1)

    def assert_exact(self, data):
        if not (self.folder / f"{data}.exact").exists():
            self.talus(f"{TRAIN} --train {data} --model {data}.exact")
        expected, found = (
            read_safetensors(self.folder / name)[1]["weights"] for name in (f"{data}.exact", "model")
        )
        self.assertLess(max(abs(a - b) for a, b in zip(expected, found, strict=True)), 1e-9)
        (self.folder / "model").unlink()

    def kill_during(self, words, ranks, victims):
        """Returns the status and the messages."""
        with self.start(f"{TRAIN} {words} --row-cost 10 --model model", ranks=ranks) as process:
            moments = sorted(self.random.randrange(1, ITERATIONS - 40) for _ in victims)
            for victim, iteration in zip(victims, moments, strict=True):
                self.wait_for(process, iteration, "iteration")
                time.sleep(self.random.uniform(0, 0.005))
                self.send(victim, signal.SIGKILL)
            _, messages = process.communicate(timeout=60)
        return process.returncode, messages

    def test_as_many_workers_may_die_as_may_be_slow(self):
        for trial in range(KILLS):
            words, ranks, spare = JOBS[trial % len(JOBS)]
            victims = self.random.sample(range(1, ranks), spare)
            with self.subTest(trial=trial, words=words, victims=victims):
                status, messages = self.kill_during(words, ranks, victims)
                self.assertEqual(status, 0, messages)
                self.assert_exact(words.split()[1])
                for victim in victims:
                    self.assertIn(f"note: rank {victim} has died", messages)
                self.assertCountEqual([event["rank"] for event in self.logged("death")], victims)

    def test_one_death_too_many_leaves_a_checkpoint(self):
        for words, ranks, victims in [
            (*JOBS[0][:2], [1, 2, 3]),
            (*JOBS[1][:2], [3, 1]),
            (*JOBS[3][:2], [1, 7, 8]),
        ]:
            with self.subTest(words):
                status, messages = self.kill_during(f"{words} --checkpoint kept", ranks, victims)
                self.assertEqual(status, 1, messages)
                self.assertEqual(messages.count("talus: error:"), 1, messages)
                self.assertRegex(messages, r"died.* can spare only")
                self.talus(f"{TRAIN} --train data --checkpoint kept --resume --model model")
                self.assert_exact("data")
                (self.folder / "kept").unlink()

    def test_no_death_at_any_moment_makes_the_job_hang(self):
        """From reading on. A death inside MPI_Init ends the job only after ten minutes."""
        words = (
            "logreg train --train pipe --threads 1 --stragglers 1 --iterations 5 --model model --timeout 10"
        )
        rows = (self.folder / "wide").read_text()
        os.mkfifo(self.folder / "pipe")
        for trial in range(KILLS // 4):
            victim = trial % 4
            (self.folder / "model").unlink(missing_ok=True)
            with self.subTest(trial=trial), self.start(words, ranks=4) as process:
                self.write("pipe", rows)
                time.sleep(0.2 * self.random.random() ** 3)
                with contextlib.suppress(ProcessLookupError):
                    self.send(victim, signal.SIGKILL)
                _, messages = process.communicate(timeout=45)
                self.assertTrue(process.returncode != 0 or (self.folder / "model").exists(), messages)


if __name__ == "__main__":
    unittest.main()
