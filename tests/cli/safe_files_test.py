"""No command loses a file, or leaves one half written."""

import collections
import filecmp
import itertools
import os
import signal
import subprocess
import unittest
from pathlib import Path

from harness import LAUNCHER, TALUS, on_gpu
from workloads import WORKLOADS, WorkloadTest

MF = WORKLOADS["mf"]
ENDLESS = 10**9
# Every kind of file that several ranks make. Later commands read what earlier ones wrote.
WRITERS = [
    *(f"{words} 1 --model out/{name} --checkpoint out/{name}.kept" for name, words in WORKLOADS.items()),
    "convert ratings.csv out/ratings --test-fraction 0.1 --test-output out/test",
    "convert data out/samples",
    "convert data out/parts --parts 4",
    "mf export --model out/mf --output out/factors",
    "mf predict --model out/mf --input ratings.csv --output out/predictions.csv",
    "generate ratings --rows 50 --columns 50 --train out/a.csv --test out/b.csv",
]


def faulty(fault=""):
    libraries = f"{os.environ['TALUS_FAULTY_FILE_SYSTEM']} {os.environ.get('LD_PRELOAD', '')}"
    return os.environ | {"LD_PRELOAD": libraries, "TALUS_FAULT": fault}


class SafeFilesTest(WorkloadTest):
    def contents(self, folder="."):
        root = self.folder / folder
        return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}

    def writes_of_all_commands(self, fault):
        """For each temporary file, the process and the bytes of each write."""
        (self.folder / "out").mkdir()
        log = self.folder / f"writes-{fault}"
        for words in WRITERS:
            self.talus(words, ranks=3, env=faulty(fault) | {"TALUS_WRITES": str(log)})
        (self.folder / "out").rename(self.folder / f"out-{fault}")
        writes = collections.defaultdict(list)
        for line in log.read_text().splitlines():
            process, offset, length, path = line.split(maxsplit=3)
            if not path.endswith("lock.tmp"):
                writes[path].append((int(offset), int(offset) + int(length), process))
        return writes

    def test_a_file_has_one_writer_except_on_a_parallel_file_system(self):
        ordinary, parallel = self.writes_of_all_commands("none"), self.writes_of_all_commands("lustre")
        self.assertGreaterEqual(len(ordinary), len(self.contents("out-none")))
        self.assertEqual({len({write[2] for write in file}) for file in ordinary.values()}, {1})
        self.assertEqual(max(len({write[2] for write in file}) for file in parallel.values()), 3)
        for file in *ordinary.values(), *parallel.values():
            for earlier, later in itertools.pairwise(sorted(file)):
                self.assertEqual(earlier[1], later[0])
        if not on_gpu():
            self.assertEqual(self.contents("out-none"), self.contents("out-lustre"))

    def test_all_ranks_write_long_text_on_a_parallel_file_system(self):
        words = "generate ratings --rows 3000 --columns 1000 --entries 300000 --train"
        self.talus(words, "alone.csv")
        for fault, writers in ("none", 1), ("lustre", 3):
            log = self.folder / f"writes-{fault}"
            self.talus(words, f"{fault}.csv", ranks=3, env=faulty(fault) | {"TALUS_WRITES": str(log)})
            self.assertEqual(len({line.split()[0] for line in log.read_text().splitlines()}), writers)
            self.assertTrue(
                filecmp.cmp(self.folder / "alone.csv", self.folder / f"{fault}.csv", shallow=False)
            )

    def test_a_checkpoint_that_reads_back_wrong_replaces_nothing(self):
        for name, words in WORKLOADS.items():
            with self.subTest(name):
                self.talus(f"{words} 1 --checkpoint {name}")
                before = self.contents()
                result = self.talus(
                    f"{words} 2 --checkpoint {name} --resume", ranks=2, status=1, env=faulty("corrupt")
                )
                self.assertIn(f"{name}: cannot write: the new file does not read back", result.stderr)
                self.assertEqual(self.contents(), before)

    def test_no_output_may_be_another_file_of_the_run(self):
        self.talus(f"{MF} 1 --model model")
        (self.folder / "factors").mkdir()
        for name in "q.best", "hard":
            os.link(self.folder / "ratings.csv", self.folder / name)
        os.link(self.folder / "model", self.folder / "factors/rows.jsonl")
        (self.folder / "dangling").symlink_to("future")
        before = self.contents()
        patient = "--test-fraction 0.1 --patience 2 --checkpoint"
        for command in [
            f"mf train --train q.best {patient} q",
            f"{WORKLOADS['mlp']} 1 {patient} p --model p.best",
            f"{WORKLOADS['logreg']} 1 {patient} p --log p.best",
            "mf train --train - --model ratings.csv <ratings.csv",
            "mf train --train /dev/stdin --log hard <ratings.csv",
            f"{MF} 1 --log - >>hard",
            f"{MF} 1 --model model --log /dev/stdout >>model",
            f"{MF} 1 --model future --log dangling",
            "mf predict --model model --input ratings.csv >>model",
            "mf recommend --model model --users-file - --output hard <ratings.csv",
            "mf export --model model --output factors",
            "convert - hard <ratings.csv",
            "inspect ratings.csv >>hard",
        ]:
            with self.subTest(command):
                result = subprocess.run(
                    f'"{TALUS}" {command}', shell=True, cwd=self.folder, capture_output=True, text=True
                )
                self.assertEqual(result.returncode, 2, result.stderr)
                self.assertIn("would overwrite another file of the same run", result.stderr)
                self.assertEqual(self.contents(), before)

    def test_piped_data_is_safe_though_a_launcher_hides_its_file(self):
        # MPICH's launcher fails on more input than a pipe holds.
        ratings = "".join((self.folder / "ratings.csv").read_text().splitlines(keepends=True)[:500])
        self.write("ratings.csv", ratings)
        train = "mf train --train - --epochs 1"
        for option in "--model", "--log":
            result = self.talus(f"{train} {option} ratings.csv", ranks=2, status=2, input=ratings)
            self.assertIn("could be the data that is piped in", result.stderr)
            self.assertEqual((self.folder / "ratings.csv").read_text(), ratings)
        for _ in range(2):
            self.talus(f"{train} --model model --log log", input=ratings)

    def test_a_hidden_file_beside_parts_is_no_input(self):
        (self.folder / "parts").mkdir()
        (self.folder / "ratings.csv").rename(self.folder / "parts/part-0")
        for epochs in 1, 2:
            self.talus(f"mf train --train parts --epochs {epochs} --checkpoint parts/_kept --resume")

    def test_without_locks_the_temporary_file_of_another_job_stays(self):
        self.talus(f"{MF} 1 --model model", status=-signal.SIGKILL, env=faulty("kill"))
        left = list(self.folder.glob(".talus-*"))
        self.assertTrue(left)
        self.talus(f"{MF} 1 --model model", env=faulty("no-locks"))
        self.assertEqual(list(self.folder.glob(".talus-*")), left)

    def test_the_best_state_replaces_only_a_checkpoint(self):
        self.write("q.best", "notes")
        for words, resume in itertools.product(WORKLOADS.values(), ["", "--resume"]):
            self.fails(
                f"{words} 2 --test-fraction 0.1 --patience 2 --checkpoint q {resume}",
                "q.best: this is not a checkpoint",
            )
            self.assertEqual((self.folder / "q.best").read_text(), "notes")

    def test_a_second_job_is_refused_and_the_first_goes_on(self):
        keep = "--checkpoint kept --resume --checkpoint-interval 0.01"
        with self.start(f"{MF} {ENDLESS} {keep}", ranks=2) as first:
            self.wait_for(first, 1, "checkpoint")
            message = self.fails(f"{MF} 1 --checkpoint ./kept --log live.jsonl", "another job", 2).stderr
            self.assertIn(f"process {self.pid_of(0)} ", message)
            self.wait_for(first, len(self.logged("checkpoint")) + 1, "checkpoint")
            self.send(0, signal.SIGUSR1)
            _, messages = first.communicate(timeout=100)
        self.assertEqual(first.returncode, 75, messages)
        self.assertEqual(self.logged("epoch")[0]["epoch"], 0)
        self.assertEqual(list(self.folder.glob(".talus-*")), [])

    def test_checkpoints_need_no_locks(self):
        for steps in 1, 2:
            self.talus(f"{MF} {steps} --checkpoint kept --resume", env=faulty("no-locks"))
        self.assertEqual(list(self.folder.glob(".talus-*")), [])

    def test_files_that_belong_together_are_never_mixed(self):
        (self.folder / "out").mkdir()
        for seed in 1, 2:
            self.talus(f"{MF} 1 --seed {seed} --model model{seed}")
        split = "convert ratings.csv out/train --test-output out/test --test-fraction 0.{}"
        for words, files in [
            ("mf export --output out --model model{}", 5),
            ("generate ratings --rows 50 --columns 50 --train out/a --test out/b --seed {}", 2),
            (split, 2),
        ]:
            with self.subTest(words):
                self.talus(words.format(1))
                old = self.contents("out")
                for count in range(1, 2 * files + 1):
                    self.talus(words.format(2), status=1, env=faulty(f"rename:{count}"))
                    self.assertEqual(self.contents("out"), old)
                self.talus(words.format(2))
                new = self.contents("out")
                for count in range(1, 2 * files + 1):
                    self.talus(words.format(1))
                    self.talus(words.format(2), status=-signal.SIGKILL, env=faulty(f"kill:{count}"))
                    left = {item for item in self.contents("out").items() if item[0] in old}
                    self.assertTrue(left <= old.items() or left <= new.items(), count)
                self.talus(words.format(2))
                self.assertEqual(self.contents("out"), new)

    def test_an_export_tells_of_factors_in_the_other_format(self):
        self.talus(f"{MF} 1 --model model")
        self.assertNotIn("note", self.talus("mf export --model model --output f").stderr)
        self.assertIn(
            "row_factors.npy is left", self.talus("mf export --model model --output f --format mtx").stderr
        )

    def test_what_killed_runs_leave_does_not_pile_up(self):
        for words in [
            f"{MF} 1 --model first",
            f"{MF} 1 --checkpoint second",
            "convert data third --parts 2",
            "convert ratings.csv fourth",
        ]:
            earlier = set(self.folder.glob(".talus-*"))
            self.talus(words, status=-signal.SIGKILL, env=faulty("kill"))
            left = set(self.folder.glob(".talus-*"))
            self.assertTrue(left)
            self.assertEqual({path for path in left & earlier if "lock" not in path.name}, set())
        self.talus(f"{MF} 1 --checkpoint second")
        self.assertEqual(list(self.folder.glob(".talus-*")), [])

    def test_ranks_that_see_other_files_say_so(self):
        for rank in "01":
            (self.folder / rank).mkdir()
            self.write(f"{rank}/same", "a,x,1\nb,y,2\n")
            self.write(f"{rank}/other", f"a,x,1\nb,y,{rank}\n")
        self.write("0/alone", "a,x,1\nb,y,2\n")

        def train(words):
            enter = 'cd "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"; exec "$@"'
            command = [*LAUNCHER, "2", "sh", "-c", enter, "sh", TALUS, "mf", "train", *words.split()]
            return subprocess.run(
                command, cwd=self.folder, capture_output=True, text=True, timeout=200
            ).stderr

        self.assertIn("the ranks disagree on the contents of other", train("--train other"))
        self.assertRegex(train("--train alone"), "alone: rank 1 on .* does not see the file")
        self.assertIn("saved model", train("--train same --model model"))
        self.assertTrue(Path(self.folder, "0/model").exists())


if __name__ == "__main__":
    unittest.main()
