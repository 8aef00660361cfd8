"""Small runs of the three workloads, and jobs to send signals to."""

import contextlib
import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import LAUNCHER, TALUS, CliTest

# Each takes a number of epochs or iterations next.
WORKLOADS = {
    "mf": "mf train --train ratings.csv --rank 8 --threads 1 --epochs",
    "mlp": "mlp train --train data/1.dat --train-labels data/label.dat --hidden 20 --threads 1 --epochs",
    "logreg": "logreg train --train data --optimizer nesterov --threads 1 --iterations",
}
# Each rank notes its process id, and then becomes the program.
NOTE_PID = 'echo $$ > "pid.${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"; exec "$@"'


class Job(subprocess.Popen):
    """Its messages are read as they come, since a full pipe would stall it."""

    def __init__(self, command, folder):
        super().__init__(command, cwd=folder, stderr=subprocess.PIPE, text=True)
        self.messages = ThreadPoolExecutor().submit(self.stderr.read)

    def communicate(self, timeout=None):
        self.wait(timeout)
        return None, self.messages.result(timeout)


class WorkloadTest(CliTest):
    def setUp(self):
        super().setUp()
        # It stays here if a test moves to NFS, whose server would see the lines seconds late.
        self.live_log = self.folder / "live.jsonl"
        self.talus("generate ratings --train ratings.csv --rows 400 --columns 300 --entries 20000")
        self.talus("generate logreg --output data --rows 600 --columns 300")

    def done(self, words, ranks=None):
        return self.events(words, ranks=ranks)["done"][-1]  # a resumed run adds to its log

    @contextlib.contextmanager
    def start(self, words, ranks=None):
        """A run in the background, with the log that `logged` reads."""
        launcher = [*LAUNCHER, str(ranks), "sh", "-c", NOTE_PID, "sh", *self.wrapper] if ranks else []
        command = [*launcher, TALUS, *words.split(), "--log", self.live_log]
        self.live_log.write_text("")
        with Job(command, self.folder) as process:
            try:
                yield process
            finally:
                process.terminate()

    def logged(self, *kinds):
        lines = self.live_log.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event"] in kinds]

    def wait_until(self, condition, explain=str):
        deadline = time.monotonic() + 100
        while not condition():
            if time.monotonic() > deadline:
                self.fail(f"waited too long\n{explain()}")
            time.sleep(0.005)

    def wait_for(self, process, count, *kinds):
        self.wait_until(lambda: len(self.logged(*kinds)) >= count or process.poll() is not None)
        self.assertGreaterEqual(len(self.logged(*kinds)), count)

    def pid_of(self, rank):
        return int((self.folder / f"pid.{rank}").read_text())

    def send(self, rank, number):
        os.kill(self.pid_of(rank), number)
