"""No job waits for ever for a rank that has stopped."""

import os
import signal
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from workloads import WORKLOADS, WorkloadTest

ENDLESS = f"{10**9} --timeout 2"


class DeadlinesTest(WorkloadTest):
    def assert_fails_for(self, job, rank):
        _, messages = job.communicate(timeout=100)
        self.assertEqual(job.returncode, 1, messages)
        self.assertIn(f"waited 2 s for rank {rank}, which may have stopped", messages)
        self.assertIn("raise --timeout", messages)

    def test_a_stopped_rank_is_named_in_training(self):
        for words, rank in [
            (f"{WORKLOADS['mf']} {ENDLESS} --threads 2 --grid 6", 2),
            (f"{WORKLOADS['mf']} {ENDLESS} --algorithm columnwise", 0),
            (f"{WORKLOADS['mf']} {ENDLESS} --algorithm plain_sgd", 1),
            (f"{WORKLOADS['mlp']} {ENDLESS} --ranks-per-node 1", 2),
            (f"{WORKLOADS['logreg']} {ENDLESS} --stragglers 1", 0),
        ]:
            with self.subTest(words), self.start(words, ranks=3) as job:
                self.wait_for(job, 2, "epoch", "iteration")
                self.send(rank, signal.SIGSTOP)
                self.assert_fails_for(job, rank)

    def test_a_rank_that_is_stuck_in_reading_or_writing_is_named(self):
        os.mkfifo(self.folder / "pipe")
        both_ends = os.open(self.folder / "pipe", os.O_RDWR)  # which neither feeds nor drains it
        self.addCleanup(os.close, both_ends)
        with self.start("mf train --train pipe --timeout 2", ranks=2) as job:
            self.assert_fails_for(job, 0)
        self.talus(f"{WORKLOADS['mf']} 1 --model model")
        predict = "mf predict --model model --input ratings.csv --output pipe --timeout 2"
        self.assertIn("waited 2 s for rank 0", self.talus(predict, ranks=2, status=1).stderr)

    def test_a_slow_reader_of_the_output_is_no_stopped_rank(self):
        self.talus(f"{WORKLOADS['mf']} 1 --model model")
        self.write("pairs.csv", (self.folder / "ratings.csv").read_text().split("\n", 1)[1] * 4)
        os.mkfifo(self.folder / "pipe")

        def read_slowly():
            with open(self.folder / "pipe", "rb") as pipe:
                return b"".join(iter(lambda: time.sleep(0.25) or pipe.read(1 << 16), b""))

        with ThreadPoolExecutor() as pool:
            text = pool.submit(read_slowly)
            self.talus("mf predict --model model --input pairs.csv --output pipe --timeout 2", ranks=2)
        self.assertGreater(len(text.result()), 20 << 16)  # so rank 1 has waited for over 2.5 s

    def test_the_coordinator_writes_a_checkpoint_before_it_gives_up(self):
        for optimizer in "gd", "nesterov":
            words = f"{WORKLOADS['logreg']} {{}} --optimizer {optimizer}"
            keep = f"--checkpoint {optimizer} --resume"
            with self.subTest(optimizer):
                with self.start(f"{words.format(ENDLESS)} {keep} --row-cost 10", ranks=3) as job:
                    self.wait_for(job, 3, "iteration")
                    self.send(2, signal.SIGSTOP)
                    _, messages = job.communicate(timeout=100)
                self.assertEqual(job.returncode, 1, messages)
                self.assertRegex(messages, f"rank 2 did not reply.* can resume from {optimizer}")
                self.assertNotIn("for rank 0", messages)
                done = self.logged("iteration")[-1]["iteration"]
                self.assertEqual([event["iteration"] for event in self.logged("checkpoint")], [done])
                resumed = self.done(f"{words.format(done + 3)} {keep}", ranks=3)
                self.assertEqual(resumed["checksum"], self.done(words.format(done + 3), ranks=3)["checksum"])

    def test_every_command_takes_a_timeout_and_checks_it(self):
        self.fails("inspect ratings.csv --timeout 0", "--timeout must be above 0", ranks=2, status=2)


if __name__ == "__main__":
    unittest.main()
