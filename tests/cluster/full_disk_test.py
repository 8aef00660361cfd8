import unittest

from isolation import shell
from workloads import WORKLOADS, WorkloadTest


class FullDiskTest(WorkloadTest):
    def test_the_last_checkpoint_stays_whole(self):
        shell("mkdir disk; mount -t tmpfs -o size=1m tmpfs disk", cwd=self.folder)
        self.addCleanup(shell, "umount disk", cwd=self.folder)
        disk = self.folder / "disk"
        for name, words in WORKLOADS.items():
            with self.subTest(name):
                keep = f"--checkpoint disk/{name} --resume"
                self.talus(f"{words} 1 {keep}", ranks=2)
                good = (disk / name).read_bytes()
                shell("cat /dev/zero >filler; truncate --size=-8192 filler", cwd=disk)
                self.fails(f"{words} 2 {keep}", "No space left", ranks=2)
                self.assertEqual((disk / name).read_bytes(), good)
                (disk / "filler").unlink()
                self.assertEqual(
                    self.done(f"{words} 2 {keep}", 2)["checksum"], self.done(f"{words} 2", 2)["checksum"]
                )


if __name__ == "__main__":
    unittest.main()
