"""Jobs whose ranks reach one folder through two NFS clients, each with caches of its own."""

import os
import shutil
import signal
import unittest
from pathlib import Path

from harness import first_images, public_data
from workloads import WORKLOADS, WorkloadTest

PUBLIC = public_data()
SERVER, *CLIENTS = (Path("/run/nfs", name) for name in ("server", "0", "1"))
ALTERNATE = 'cd "/run/nfs/$(((OMPI_COMM_WORLD_RANK + ${FIRST_CLIENT:-0}) % 2))/$0"; exec "$@"'
MF = WORKLOADS["mf"]


class NfsTest(WorkloadTest):
    def setUp(self):
        super().setUp()
        self.local, self.shared = self.folder, SERVER / self.folder.name
        shutil.copytree(self.local, self.shared)
        self.addCleanup(shutil.rmtree, self.shared)

    def on_nfs(self):
        """The test still looks at the server's own folder, and so sees what is truly there."""
        self.folder, self.wrapper = self.shared, ["sh", "-c", ALTERNATE, self.shared.name]

    def on_local_disk(self):
        self.folder, self.wrapper = self.local, []

    def through(self, client, name):
        return CLIENTS[client] / self.shared.name / name

    def provide(self, name, contents):
        for folder in self.local, self.shared:
            (folder / name).write_bytes(contents)

    def assert_as_on_local_disk(self, name):
        def contents(root):
            return {p.relative_to(root): p.read_bytes() for p in [root, *root.glob("*")] if p.is_file()}

        self.assertTrue(contents(self.local / name))
        self.assertTrue(contents(self.shared / name) == contents(self.local / name), name)

    def test_the_clients_are_as_separate_as_nodes(self):
        """Without this, the other tests would prove nothing."""
        self.assertFalse(self.through(1, "new").exists())
        self.through(0, "new").write_bytes(b"....")
        self.assertFalse(self.through(1, "new").exists())

    def test_each_workload_is_stopped_resumes_and_ends_as_on_a_local_disk(self):
        self.provide("movielens.csv", (PUBLIC / "movielens-small/ratings.csv").read_bytes())
        self.provide("a9a", (PUBLIC / "libsvm/a9a").read_bytes())
        self.provide("images", first_images(1000, "images-idx3"))
        self.provide("labels", first_images(1000, "labels-idx1"))
        for name, words in {
            "mf": "mf train --train movielens.csv --epochs 20",
            "logreg": "logreg train --train a9a --optimizer nesterov --iterations 200",
            "mlp": "mlp train --train images --train-labels labels --hidden 32 --epochs 12",
        }.items():
            with self.subTest(name):
                train = f"{words} --threads 1 --model {name}"
                self.on_local_disk()
                expected = self.done(train, 4)["checksum"]
                self.on_nfs()
                keep = f"{train} --checkpoint {name}.checkpoint --resume"
                with self.start(keep, 4) as job:
                    self.wait_for(job, 2, "epoch", "iteration")
                    self.send(3, signal.SIGUSR1)
                    _, messages = job.communicate(timeout=200)
                self.assertEqual(job.returncode, 75, messages)
                self.assertFalse((self.shared / name).exists())
                found = self.done(keep, 4)["checksum"]
                print(f"\n{name}: stopped at {self.logged('checkpoint')}; {found} on NFS, {expected} locally")
                self.assertEqual(found, expected)
                self.assert_as_on_local_disk(name)

    def test_other_outputs_are_as_on_a_local_disk(self):
        for place in self.on_local_disk, self.on_nfs:
            place()
            for words in [
                "convert ratings.csv ratings",
                "convert data samples",
                "convert data parts --parts 3",
                "mf train --train ratings --epochs 1 --threads 1 --model model",
                "mf export --model model --output factors",
                "mf predict --model model --input ratings.csv --output predictions.csv",
            ]:
                self.talus(words, ranks=2)
        for name in "ratings", "samples", "parts", "model", "factors", "predictions.csv":
            self.assert_as_on_local_disk(name)

    def test_a_node_that_remembers_an_older_file_or_none_reads_the_new_one(self):
        whole = (self.local / "ratings.csv").read_bytes()
        expected = self.done(f"{MF} 1", 2)["checksum"]
        self.on_nfs()
        (self.shared / "ratings.csv").write_bytes(whole.replace(b"1", b"2"))
        for client in 0, 1:
            os.listdir(self.through(client, "."))
            self.through(client, "ratings.csv").read_bytes()
            self.assertFalse(self.through(client, "late.csv").exists())
        (self.shared / "ratings.csv").rename(self.shared / "old.csv")
        for name in "ratings.csv", "late.csv":
            (self.shared / name).write_bytes(whole)
        for name in "late.csv", "ratings.csv":
            self.assertEqual(self.done(f"{MF} 1".replace("ratings.csv", name), 2)["checksum"], expected)

    def test_a_job_on_another_node_is_refused_until_the_first_is_killed(self):
        self.on_nfs()
        keep = "--checkpoint kept --resume --checkpoint-interval 0.1"
        elsewhere = os.environ | {"FIRST_CLIENT": "1"}
        self.assertFalse(self.through(1, "kept").exists())
        with self.start(f"{MF} {10**9} {keep}", 1) as first:
            self.wait_for(first, 1, "checkpoint")
            refusal = self.talus(f"{MF} 1 {keep}", ranks=1, status=1, env=elsewhere).stderr
            self.assertIn("another job is using this checkpoint", refusal)
            self.wait_for(first, len(self.logged("checkpoint")) + 1, "checkpoint")
            self.send(0, signal.SIGKILL)
            first.wait(timeout=100)
        second = self.talus(f"{MF} {10**9} {keep} --max-runtime 0.1", ranks=2, status=75, env=elsewhere)
        self.assertIn("resum", second.stderr)
        self.assertEqual(list(self.shared.glob(".talus-*")), [])


if __name__ == "__main__":
    unittest.main()
