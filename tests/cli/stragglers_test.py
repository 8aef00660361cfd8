"""Stops real workers with signals."""

import contextlib
import signal
import unittest

from workloads import WorkloadTest

TRAIN = "logreg train --train data --optimizer nesterov --iterations 120"


class StragglersTest(WorkloadTest):
    @contextlib.contextmanager
    def job(self, words):
        """Four workers, some way into training."""
        with self.start(f"{TRAIN} {words} --row-cost 30 --model model", ranks=5) as process:
            self.wait_for(process, 5, "iteration")
            yield process

    def assert_same_result(self):
        (expected,), (found,) = self.events(TRAIN)["done"], self.logged("done")
        for key in "objective", "test_loss":
            self.assertAlmostEqual(found[key], expected[key], delta=1e-9)

    def test_a_worker_that_stays_stopped_is_named_after_the_model_is_saved(self):
        with self.job("--scheme cyclic --shutdown-timeout 0.5") as process:
            self.send(2, signal.SIGSTOP)
            _, messages = process.communicate(timeout=100)
        self.assertEqual(process.returncode, 3, messages)
        self.assertIn("training is complete, but rank 2 did not answer", messages)
        self.assertIsNone(self.logged("iteration")[-1]["reply_seconds"][1])
        self.assert_same_result()
        self.talus("logreg predict --model model --input data")

    def test_a_stopped_worker_rejoins_and_stands_in_for_another(self):
        with self.job("--scheme fractional") as process:
            self.send(1, signal.SIGSTOP)
            self.wait_for(process, len(self.logged("iteration")) + 20, "iteration")
            self.send(2, signal.SIGSTOP)
            self.send(1, signal.SIGCONT)
            self.wait_for(process, 1, "done")
            self.send(2, signal.SIGCONT)
            _, messages = process.communicate(timeout=100)
        self.assertEqual(process.returncode, 0, messages)
        self.assertIsNotNone(self.logged("iteration")[-1]["reply_seconds"][0])
        self.assert_same_result()

    def test_too_many_stopped_workers_are_named(self):
        with self.job("--scheme cyclic --timeout 2") as process:
            self.send(2, signal.SIGSTOP)
            self.send(3, signal.SIGSTOP)
            _, messages = process.communicate(timeout=100)
        self.assertEqual(process.returncode, 1, messages)
        self.assertIn("still waiting for ranks 2, 3", messages)
        self.assertIn("ranks 2, 3 did not reply within 2 s", messages)
        self.assertFalse((self.folder / "model").exists())

    def test_a_tree_outlasts_a_stopped_relay_and_a_stopped_worker_below_another(self):
        with self.start(f"{TRAIN} --stragglers 1 --group-size 3 --row-cost 10", ranks=9) as process:
            self.wait_for(process, 5, "iteration")
            for number in signal.SIGSTOP, signal.SIGCONT:
                self.send(1, number)
                self.send(8, number)
                self.wait_for(process, 1, "done")
            _, messages = process.communicate(timeout=100)
        self.assertEqual(process.returncode, 0, messages)
        self.assert_same_result()

    def test_simulated_slowness_is_real(self):
        words = "logreg train --train data --iterations 2 --row-cost 50 --delay 1:40 --slowdown 2:4"
        for event in self.events(words, ranks=4)["iteration"]:
            for seconds, least in zip(event["reply_seconds"], [0.05, 0.04, 0.01], strict=True):
                self.assertGreaterEqual(seconds, least)

    def test_the_benchmark_covers_every_scheme(self):
        events = self.events("bench stragglers --train data --iterations 3 --delays 0,5", ranks=4)
        self.assertEqual((len(events["case"]), len(events["iteration"])), (6 * 3, 6 * 3 * 3))
        last = [event for event in events["iteration"] if event["iteration"] == 3]
        exact = [event["objective"] for event in last if event["scheme"] != "ignore"]
        self.assertAlmostEqual(min(exact), max(exact), delta=1e-12)
        self.assertGreater(max(abs(event["objective"] - exact[0]) for event in last), 1e-6)


if __name__ == "__main__":
    unittest.main()
