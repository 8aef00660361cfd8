"""Settings of Open MPI that sites use."""

import os
import signal
import unittest
from unittest import mock

from workloads import WORKLOADS, WorkloadTest


def setting(**values):
    return mock.patch.dict(os.environ, {f"OMPI_MCA_{name}": value for name, value in values.items()})


class OpenMpiTest(WorkloadTest):
    def test_the_mlp_uses_messages_where_memory_cannot_be_shared(self):
        words = f"{WORKLOADS['mlp']} 2"
        with setting(osc="ucx"):
            found = self.done(words, ranks=3)
        self.assertEqual(found["checksum"], self.done(f"{words} --shared-bytes 0", ranks=3)["checksum"])

    def test_the_other_ranks_end_where_the_launcher_outlives_a_dead_one(self):
        for words, rank in (WORKLOADS["mf"], 1), (WORKLOADS["mlp"], 2), (WORKLOADS["logreg"], 0):
            with (
                self.subTest(words),
                setting(orte_enable_recovery="1"),
                self.start(f"{words} {10**9} --timeout 2", ranks=3) as job,
            ):
                self.wait_for(job, 2, "epoch", "iteration")
                self.send(rank, signal.SIGKILL)
                self.assertIn(f"waited 2 s for rank {rank},", job.communicate(timeout=100)[1])


if __name__ == "__main__":
    unittest.main()
