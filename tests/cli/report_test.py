"""The page that `talus report` writes."""

import json
import re
import unittest
from html.parser import HTMLParser

from harness import CliTest

HOSTILE = "<img src=x onerror='alert(1)'>\"&"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)

    def curves(self):
        return [
            [tuple(map(float, p.split(","))) for p in a["points"].split()]
            for tag, a in self.elements
            if tag == "polyline"
        ]


class ReportTest(CliTest):
    def test_all_workloads_on_one_page_with_the_straggler_named(self):
        self.talus("generate ratings --train r.csv --rows 200 --columns 100")
        self.talus("generate logreg --output data --rows 200 --columns 3")
        self.talus("mf train --train r.csv --test-fraction 0.2 --epochs 3 --log", HOSTILE)
        self.talus("mlp train --train data --test-every 5 --hidden 2 --epochs 2 --log mlp")
        self.talus(
            "logreg train --train data --optimizer gd --iterations 5 --scheme cyclic --delay 2:2000"
            " --log coded",
            ranks=4,
        )
        self.talus("report mlp coded", HOSTILE, "--title", HOSTILE, ranks=2)
        page = Page(self.folder / "report.html")
        for text in "RMSE by time", "Accuracy by epoch or iteration", "AUC by time", "waiting", HOSTILE:
            self.assertIn(text, page.texts)
        self.assertEqual(page.texts[page.texts.index("rank 2") + 1], "missed 5 of 5")
        self.assertRegex(page.texts[page.texts.index("rank 3") + 1], "missed 0 of 5, median")
        self.assertFalse({tag for tag, _ in page.elements} & {"img", "script", "link"})
        self.assertFalse(any(re.search(r"\b(nan|inf)\b", str(a)) for _, a in page.elements))

    def test_a_killed_and_resumed_run_is_one_true_curve(self):
        def epoch(number, loss):
            return json.dumps({"event": "epoch", "epoch": number, "seconds": 1, "train_loss": loss})

        start = '{"event": "start"}'
        self.write(
            "log",
            "\n".join([start, epoch(1, 9), epoch(2, 99), '{"event": "ep', start, epoch(2, 5), epoch(3, 3)]),
        )
        self.assertIn("log:4: ", self.talus("report log").stderr)
        (x1, y1), (x2, y2), (x3, y3) = Page(self.folder / "report.html").curves()[0]
        self.assertAlmostEqual((x3 - x2) / (x2 - x1), 1, places=2)
        self.assertAlmostEqual((y3 - y2) / (y2 - y1), 0.5, places=2)

    def test_other_files_are_refused(self):
        for text, message in ("a,b,1\n", "log:1: "), ("[" * 100_000, "log:1: "), ("", "no epochs"):
            self.write("log", text)
            self.fails("report log", message)
        self.fails("report log --output log", "overwrite", status=2)


if __name__ == "__main__":
    unittest.main()
