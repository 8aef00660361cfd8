"""A private Slurm of one node."""

import json
import os
import subprocess
import time
import unittest
from pathlib import Path

from isolation import shell
from workloads import WORKLOADS, WorkloadTest

STATE = Path("/run/slurm")
SCRIPTS = Path(__file__).resolve().parents[2] / "scripts/slurm"
CONFIGURATION = f"""
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={STATE}/munge.socket,cred_expire=5
StateSaveLocation={STATE}/controller
SlurmdSpoolDir={STATE}/node
SlurmctldLogFile={STATE}/controller.log
SlurmdLogFile={STATE}/node.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MpiDefault=pmix
MailProg=/bin/true
KillWait=2
KillOnBadExit=1
ReturnToService=2
PartitionName=all Nodes=localhost Default=YES
"""


def setUpModule():
    STATE.mkdir()
    node = shell("slurmd -C").splitlines()[0].split(" RealMemory")[0]
    (STATE / "slurm.conf").write_text(f"{node} NodeAddr=127.0.0.1\n{CONFIGURATION}")
    os.environ["SLURM_CONF"] = str(STATE / "slurm.conf")
    files = " ".join(f"--{kind}-file={STATE}/munge.{kind}" for kind in ("key", "pid", "log", "seed"))
    shell(f"mungekey --keyfile={STATE}/munge.key && munged --force --socket={STATE}/munge.socket {files}")
    shell("slurmctld && slurmd")
    for _ in range(300):
        if subprocess.run(["sinfo", "-ho", "%t"], capture_output=True, text=True).stdout.strip() == "idle":
            return
        time.sleep(0.1)
    raise AssertionError(shell(f"tail {STATE}/*.log"))


def numbers_in(ranges):
    bounds = [[int(bound) for bound in part.split("-")] for part in ranges.strip().split(",")]
    return {number for part in bounds for number in range(part[0], part[-1] + 1)}


class SlurmTest(WorkloadTest):
    def srun(self, options, words):
        return json.loads(shell(f"srun {options} talus {words}", cwd=self.folder).splitlines()[-1])

    def test_every_workload_gives_under_srun_what_it_gives_under_mpirun(self):
        for words, ranks in (
            (WORKLOADS["mf"], 2),
            (WORKLOADS["mlp"], 2),
            (f"{WORKLOADS['logreg']} 0 --stragglers 1 --iterations", 3),
        ):
            with self.subTest(words):
                found = self.srun(f"--overcommit -n {ranks}", f"{words} 3 --log -")
                self.assertEqual(found["checksum"], self.done(f"{words} 3", ranks)["checksum"])

    def test_placement_obeys_the_allocation(self):
        for options in "-n 1 -c 1", "-n 1 -c 2", "-n 2 -c 1", "-n 2 --exclusive --cpu-bind=none":
            with self.subTest(options):
                allowed = shell(f"srun {options} --label grep Cpus_allowed_list /proc/self/status")
                given = [numbers_in(line.split()[-1]) for line in sorted(allowed.splitlines())]
                ranks = self.srun(options, "topo --json")["ranks"]
                used = [numbers_in(rank["cpus"]) for rank in ranks]
                self.assertEqual(set.union(*used), set.union(*given))
                for own, theirs, rank in zip(used, given, ranks, strict=True):
                    self.assertLessEqual(own, theirs)
                    self.assertLessEqual(rank["threads"], len(own))

    def test_a_killed_rank_ends_the_step(self):
        note_pid = ["sh", "-c", 'echo $$ > pid.$SLURM_PROCID; exec "$@"', "sh"]
        words = f"{WORKLOADS['mlp']} 1000000 --log live.jsonl".split()
        self.write("live.jsonl", "")
        with subprocess.Popen(
            ["srun", "--overcommit", "-n2", "--wait=1", *note_pid, "talus", *words],
            cwd=self.folder,
            stderr=subprocess.DEVNULL,
        ) as process:
            self.wait_for(process, 2, "epoch")
            self.send(1, 9)
            self.assertNotIn(process.wait(timeout=60), (0, 75))
        self.wait_until(lambda: not os.listdir("/dev/shm"), lambda: os.listdir("/dev/shm"))

    def test_the_coded_script_takes_the_users_checkpoint(self):
        options = "--wait --nodes=1 --ntasks-per-node=2"
        shell(
            f"sbatch {options} {SCRIPTS}/coded.sbatch --train data --checkpoint own --log live.jsonl",
            cwd=self.folder,
        )
        self.assertEqual(self.logged("start")[0]["ranks"], 2)
        self.assertTrue((self.folder / "own").exists())

    def test_a_batch_job_is_warned_requeued_and_finished(self):
        words = f"{WORKLOADS['mf']} 2000 --grid 2"
        self.write("live.jsonl", "")
        job = shell(
            f"sbatch --parsable --nodes=1 {SCRIPTS}/numa.sbatch {words} --log live.jsonl", cwd=self.folder
        ).strip()

        def state():
            return shell(f"scontrol show job {job}")

        def explain():
            return state() + shell(f"tail -n 8 slurm-*.out {STATE}/*.log", cwd=self.folder)

        self.wait_until(lambda: self.logged("epoch"), explain)
        shell(f"scancel --signal=USR1 {job}")  # as --signal does before the time limit
        self.wait_until(lambda: "JobState=COMPLETED" in state(), explain)
        self.assertIn("Restarts=1", state())
        self.assertEqual([event["suspended"] for event in self.logged("checkpoint")], [True, False])
        self.assertEqual(self.logged("done")[0]["checksum"], self.done(words)["checksum"])

    def test_a_task_of_a_job_array_requeues_only_itself(self):
        # The last task has the array's own number.
        self.write(
            "talus",
            "#!/bin/sh\necho $SLURM_ARRAY_TASK_ID >>runs\n"
            '[ "$SLURM_ARRAY_TASK_ID$SLURM_RESTART_COUNT" != 2 ] || exit 75\n',
        )
        (self.folder / "talus").chmod(0o755)
        shell(f"PATH=$PWD:$PATH sbatch --array=1-2%1 --nodes=1 {SCRIPTS}/coded.sbatch", cwd=self.folder)
        self.wait_until(lambda: not shell("squeue --noheader"), lambda: shell("squeue"))
        self.assertEqual((self.folder / "runs").read_text().split(), ["1", "2", "2"])


if __name__ == "__main__":
    unittest.main()
