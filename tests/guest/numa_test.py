"""Where threads and pages really lie, by the kernel's word. Cores 2n and 2n + 1 are on NUMA node n."""

import collections
import contextlib
import json
import re
import signal
import unittest
from pathlib import Path

from workloads import WorkloadTest

ENDLESS = 10**9
EARLY_PAGES = 1500  # MPI touches about 1,100 before the rank has a place, and each job here more
SAMPLES = "--train data/1.dat --train-labels data/label.dat"
JOBS = {
    "dsgd": f"mf train --train diagonal --rank 2048 --grid 8 --epochs {ENDLESS}",
    "plain_sgd": f"mf train --train diagonal --rank 2048 --algorithm plain_sgd --epochs {ENDLESS}",
    "logreg": f"logreg train --train wide --optimizer gd --iterations {ENDLESS}",
    "mlp": f"mlp train {SAMPLES} --hidden 1500 --batch 600 --epochs {ENDLESS}",
}


def cpus_of_threads(pid):
    """For each thread, in the order of their making."""
    tasks = sorted(Path(f"/proc/{pid}/task").iterdir(), key=lambda task: int(task.name))
    return [re.search(r"Cpus_allowed_list:\s*(\S+)", (task / "status").read_text())[1] for task in tasks]


def pages_by_node(pid, kind):
    """Of the mappings whose line matches `kind`."""
    pages = collections.Counter()
    for line in Path(f"/proc/{pid}/numa_maps").read_text().splitlines():
        if re.search(kind, line):
            pages.update({int(node): int(count) for node, count in re.findall(r" N(\d+)=(\d+)", line)})
    return pages


class NumaTest(WorkloadTest):
    @contextlib.contextmanager
    def running(self, words, ranks):
        """Ranks start free, so that any placement is Talus's own."""
        self.wrapper = ["taskset", "--cpu-list", "0-7"]
        with self.start(words, ranks) as job:
            self.wait_for(job, 1, "epoch", "iteration")
            yield job
            for rank in range(ranks):
                self.send(rank, signal.SIGKILL)

    def test_memory_without_processors_is_no_domain(self):
        self.assertTrue(Path("/sys/devices/system/node/node4").exists())
        facts = json.loads(self.talus("topo --json").stdout)
        self.assertEqual([domain["cpus"] for domain in facts["domain_list"]], ["0-1", "2-3", "4-5", "6-7"])

    def test_each_rank_keeps_its_threads_and_its_pages_in_its_own_domain(self):
        self.write("diagonal", "".join(f"u{i},i{i},{i % 5}\n" for i in range(2000)))
        self.write("wide", "".join(f"{i % 2} {i + 1}:1 500000:1\n" for i in range(12)))
        for name, words in JOBS.items():
            with self.subTest(name), self.running(words, 4):
                for rank in range(4):
                    pid = self.pid_of(rank)
                    cpus = cpus_of_threads(pid)
                    self.assertEqual(cpus[0], f"{2 * rank}-{2 * rank + 1}")
                    self.assertEqual([cpu for cpu in cpus if cpu.isdigit()], [str(2 * rank + 1)])
                    pages = pages_by_node(pid, r"^(?!.*file=).* anon=")
                    print(f"\n{name}, rank {rank}: threads on {cpus}, pages by node {dict(pages)}", end="")
                    self.assertLess(pages.total() - pages[rank], EARLY_PAGES)
                    self.assertGreater(pages[rank], EARLY_PAGES)
                    self.assertRegex(Path(f"/proc/{pid}/numa_maps").read_text(), f"prefer:{rank} heap")

    def test_each_rank_has_its_part_of_the_ring_in_its_own_domain(self):
        with self.running(JOBS["mlp"], 4):
            for rank in range(4):
                pages = pages_by_node(self.pid_of(rank), "osc_sm")
                self.assertGreaterEqual(pages[rank], 2 * 300 * 1500 * 4 // 4096, pages)

    def test_a_rank_that_spans_the_domains_has_a_thread_on_each_core(self):
        with self.running(f"mlp train {SAMPLES} --hidden 24,24 --batch 50 --epochs {ENDLESS}", 1):
            cpus = cpus_of_threads(self.pid_of(0))
            self.assertEqual(cpus[0], "0-7")
            self.assertEqual(sorted(cpu for cpu in cpus if cpu.isdigit()), list("1234567"))

    def test_a_job_that_exceeds_its_cgroup_is_refused_and_not_killed(self):
        top = Path("/sys/fs/cgroup")
        (top / "cgroup.subtree_control").write_text("+memory")
        (top / "job/step").mkdir(parents=True)
        (top / "job/memory.max").write_text("200M")
        self.wrapper = ["sh", "-c", f'echo $$ >{top}/job/step/cgroup.procs; exec "$@"', "sh"]
        self.fails(f"mlp train {SAMPLES} --hidden 6000,6000", "cgroup allows 0.21 GB", ranks=1)
        self.talus(f"mlp train {SAMPLES} --hidden 20 --epochs 1", ranks=1)


if __name__ == "__main__":
    unittest.main()
