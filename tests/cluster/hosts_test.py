"""Three hosts, which are network namespaces on one switch, and share only the file system."""

import json
import os
import unittest
from pathlib import Path

from harness import LAUNCHER
from isolation import shell
from workloads import WORKLOADS, WorkloadTest

HOSTS = {f"10.77.0.{10 + number}": f"host{number}" for number in range(3)}
# Stands in for ssh.
AGENT = """#!/bin/sh
name=host$((${1##*.} - 10))
shift
exec ip netns exec $name unshare --uts --ipc sh -c "hostname $name; mount -t tmpfs tmpfs /dev/shm; $*"
"""


def setUpModule():
    for address, name in HOSTS.items():
        shell(f"""set -e; ip netns add {name}
            ip link add {name} type veth peer name eth0 netns {name}
            ip link set {name} master switch up
            ip -n {name} address add {address}/24 dev eth0
            ip -n {name} link set eth0 up
            ip -n {name} link set lo up""")
    Path("/run/agent").write_text(AGENT)
    shell("chmod +x /run/agent")
    Path("/run/hosts").write_text("".join(f"{address} slots=2\n" for address in HOSTS))


def bytes_sent():
    return [
        json.loads(shell(f"ip -json -stats link show {name}"))[0]["stats64"]["rx"]["bytes"]
        for name in HOSTS.values()
    ]


class HostsTest(WorkloadTest):
    def across(self, words, ranks):
        """Two ranks on a host, in the order of the hosts."""
        launcher = f"{LAUNCHER[0]} --hostfile /run/hosts --bind-to none -n {ranks}"
        settings = {
            "plm_rsh_agent": "/run/agent",
            "plm_rsh_no_tree_spawn": "1",
            "btl": "self,vader,tcp",
            "mpi_yield_when_idle": "1",
        }
        environment = os.environ | {f"OMPI_MCA_{name}": value for name, value in settings.items()}
        return json.loads(
            shell(f"{launcher} talus {words}", cwd=self.folder, env=environment).splitlines()[-1]
        )

    def test_the_ranks_see_three_nodes(self):
        self.assertEqual([rank["node"] for rank in self.across("topo --json", 5)["ranks"]], [0, 0, 1, 1, 2])

    def test_every_workload_gives_over_tcp_what_it_gives_on_one_host(self):
        for words, key, tolerance in [
            (f"{WORKLOADS['mf']} 20 --rank 128 --grid 10", "checksum", None),
            (f"{WORKLOADS['mf']} 5 --rank 128 --algorithm columnwise", "checksum", None),
            (f"{WORKLOADS['mf']} 2 --rank 128 --algorithm plain_sgd --windows 4", "checksum", None),
            (f"{WORKLOADS['mlp']} 2 --hidden 300 --optimizer sgd", "train_loss", 1e-5),
            (f"{WORKLOADS['logreg']} 400 --scheme cyclic --random-stragglers 1:1000", "objective", 1e-12),
        ]:
            with self.subTest(words):
                before = bytes_sent()
                found = self.across(f"{words} --log - --checkpoint kept", 5)
                for earlier, later in zip(before, bytes_sent(), strict=True):
                    self.assertGreater(later - earlier, 300_000)
                self.assertAlmostEqual(found[key], self.done(words, ranks=5)[key], delta=tolerance)
                self.assertEqual(
                    self.done(f"{words} --checkpoint kept --resume", ranks=5)["checksum"], found["checksum"]
                )


if __name__ == "__main__":
    unittest.main()
