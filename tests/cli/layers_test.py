"""The check of the folders' direction must fail where it should."""

import subprocess
import sys
import unittest
from pathlib import Path

from harness import CliTest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "layers.py"


class Layers(CliTest):
    def check(self, includes):
        for file, name in includes.items():
            (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
            self.write(file, f'#include "{name}"\n')
        result = subprocess.run(
            [sys.executable, SCRIPT, self.folder], capture_output=True, text=True, check=False
        )
        self.assertEqual(result.returncode != 0, bool(result.stderr))
        return result.stderr

    def test_circles_and_upward_includes_are_named(self):
        self.assertEqual(self.check({"io/a/x.cpp": "io/b/y.hpp", "io/b/y.hpp": "io/c/z.hpp"}), "")
        self.assertIn("io/c/z.hpp includes io/a/x.hpp", self.check({"io/c/z.hpp": "io/a/x.hpp"}))
        self.assertIn("not below its own", self.check({"io/c/z.hpp": "data/ids/ids.hpp"}))


if __name__ == "__main__":
    unittest.main()
