import os
import subprocess
import sys

if "TALUS_ISOLATED" not in os.environ:
    sys.exit("start this test by tests/cluster/run, which gives it namespaces of its own")


def shell(command, **more):
    """Returns the output of a command that must succeed."""
    result = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=200, **more)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout
