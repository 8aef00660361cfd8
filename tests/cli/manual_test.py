"""The first page of the manual works as it is written, and the manual's links lead somewhere."""

import re
import unittest

from harness import DATA, CliTest

ROOT = DATA.parents[1]


class ManualTest(CliTest):
    def test_getting_started(self):
        commands = re.findall(
            r"^(?:mpirun -n (\d+) )?talus (.*)", (ROOT / "docs/getting-started.md").read_text(), re.M
        )
        for ranks, words in commands:
            self.talus(words, ranks=ranks)
        self.assertIn("missed", (self.folder / "report.html").read_text())

    def test_links(self):
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                    self.assertIn(
                        anchor, ["", *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings)]
                    )


if __name__ == "__main__":
    unittest.main()
