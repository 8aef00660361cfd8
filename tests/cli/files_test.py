"""A file as some tool saved it gives what its clean twin gives, in all three workloads."""

import gzip
import json
import random
import resource
import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import DATA, CliTest, on_gpu

DRAW = random.Random(2)
ROWS = [[str(DRAW.randrange(9)), str(DRAW.randrange(7)), f"{DRAW.randrange(2) + 0.5}"] for _ in range(60)]
HEADER = ["a", "b", "label"]
COMMANDS = [
    "mf train --grid 2 --epochs 2",
    "logreg train --iterations 2 --optimizer gd",
    "mlp train --epochs 1 --hidden 2",
]


def joined(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


CLEAN = joined([HEADER, *ROWS])
TWINS = {
    "excel": (
        "\ufeffExport of today;;\r\n;;\r\n" + joined([HEADER, *ROWS], ";", "\r\n").replace(".", ",")
    ).encode(),
    "utf16": joined([HEADER, *ROWS], "\t", "\r\n").encode("utf-16"),
    "gz": gzip.compress(CLEAN[:99].encode()) + gzip.compress(CLEAN[99:].rstrip().encode()),
    "quoted": joined([[f'"{field}"' for field in row] for row in [HEADER, *ROWS]], "|").encode(),
}


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


class FilesTest(CliTest):
    def checksum(self, command, path, ranks=None, **how):
        output = self.talus(f"{command} --train {path} --log -", ranks=ranks, **how).stdout
        return json.loads(output.splitlines()[-1])["checksum"]

    def inspect(self, words, ranks=None):
        return json.loads(self.talus(f"inspect --json {words}", ranks=ranks).stdout)

    def test_twins_train_alike(self):
        self.write("clean", CLEAN)
        for name, content in TWINS.items():
            (self.folder / name).write_bytes(content)
        (self.folder / "parts").mkdir()
        self.write("parts/part-9.csv", joined([HEADER, *ROWS[:20]]))
        (self.folder / "parts/part-10.csv.gz").write_bytes(
            gzip.compress(joined([HEADER, *ROWS[20:]]).encode())
        )
        for command in COMMANDS[1:] if on_gpu() else COMMANDS:
            expected = self.checksum(command, "clean")
            self.talus(f"convert parts binary --as {'ratings' if 'mf' in command else 'samples'}", ranks=2)
            for name in [*TWINS, "parts", "binary"]:
                with self.subTest(command, file=name):
                    self.assertEqual(self.checksum(command, name), expected)
            self.assertEqual(self.checksum(command, "-", input=CLEAN), expected)
            self.assertEqual(self.checksum(command, "-", 3, input=CLEAN), self.checksum(command, "clean", 3))

    def test_sizes_beyond_the_memory_are_refused_before_they_are_allocated(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

        self.write("wide", "0 1:1\n1 2000000000:1\n")
        self.write(
            "big.mtx", "%%MatrixMarket matrix coordinate real general\n2000000000 2000000000 1\n1 1 1\n"
        )
        for words in "mlp train --train wide", "logreg train --train wide", "mf train --train big.mtx":
            with self.subTest(words):
                self.assertRegex(
                    self.talus(words, status=1, preexec_fn=limit).stderr,
                    r"error: .* GB, and `ulimit -v` allows",
                )

    def test_inspect_says_what_it_found(self):
        (self.folder / "excel").write_bytes(TWINS["excel"])
        facts = self.inspect("excel --as ratings", ranks=2)
        self.assertEqual((facts["kind"], facts["entries"]), ("ratings", 60))
        self.assertEqual(facts["repeats"], 60 - len({(a, b) for a, b, _ in ROWS}))
        self.assertIn("decimal commas", facts["layout"])
        self.assertIn("--skip-lines", facts["notes"][0])
        facts = self.inspect("excel --label A")
        self.assertEqual(
            (facts["kind"], facts["columns"], facts["labels"]), ("samples", 2, "numbers from 0 to 8")
        )

    def test_repeats_are_counted_under_every_algorithm(self):
        self.write("r", "a,x,1\nb,x,0\na,x,-3\na,x,1\n")
        for options in "", "--algorithm columnwise", "--duplicates last":
            self.assertIn(
                "warning: r: 2 entries repeat", self.talus(f"mf train --train r {options}", ranks=2).stderr
            )

    def test_libsvm_in_all_its_forms(self):
        self.write("plain", "1 1:2 3:1\n-1\n-1 2:1\n")
        self.write("odd", "# made by hand\n+1 qid:4 2:1 0:2 # unsorted\n-1 qid:4\n\n-1 qid:5 1:1")
        self.assertEqual(self.checksum(COMMANDS[1], "odd"), self.checksum(COMMANDS[1], "plain"))
        for command in COMMANDS[1:]:  # a later file keeps the training file's first index, whatever its width
            self.talus(f"{command} --train odd --model m")
            predict = f"{command.split()[0]} predict --model m --input - --probabilities".replace(
                " --probabilities", "" if "logreg" in command else " --probabilities"
            )
            outputs = [
                self.talus(predict, input=text).stdout
                for text in ("1 1:1\n", "1 0:0 1:1 2:0\n", "1 1:1 9:5\n")
            ]
            self.assertEqual(outputs, outputs[:1] * 3)

    def test_a_fraction_is_held_out_by_its_seed(self):
        self.write("clean", CLEAN)
        for command in COMMANDS[1:] if on_gpu() else COMMANDS:
            losses = [
                self.events(f"{command} --train clean --test-fraction 0.3 {seed}", ranks=ranks)["done"][0][
                    "test_loss"
                ]
                for seed, ranks in [("", None), ("", 2), ("--test-seed 2", None)]
            ]
            self.assertAlmostEqual(losses[0], losses[1], places=5)
            self.assertNotAlmostEqual(losses[0], losses[2], places=5)

    def test_monsters_are_refused_under_a_memory_cap(self):
        banner = "%%MatrixMarket matrix"
        header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (1000000000000, 9), }"
        for content, message in [
            (f"{banner} coordinate real general\n{10**12} 5 1\n1 1 1\n".encode(), "to 4000000000"),
            (f"{banner} coordinate real general\n5 5 {10**12}\n1 1 1\n".encode(), "1000000000000"),
            (f"{banner} array real general\n{10**9} 1000\n1\n".encode(), "1000000000000"),
            (b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header, "fewer values than its header declares"),
            (f"1 {10**12}:1\n".encode(), "1000000000000"),
            (gzip.compress(b"7" * (1 << 24), 1) * 100, "longer"),
            (b'a,b,1\nc,"d' + b"x,y,2\n" * (3 << 20), "quote"),
        ]:
            (self.folder / "monster").write_bytes(content)
            result = self.talus("inspect monster", status=1, preexec_fn=None if on_gpu() else limit_memory)
            self.assertIn(message, result.stderr)

    def test_what_could_be_misread_is_refused_or_noted(self):
        self.write("base", "taster,wine,rating\n1,2,3\n2,3,4\n")
        self.write("mtx", "%%MatrixMarket matrix coordinate real general\n3 3 1\n1 2 1,5\n")
        mf, bpr = "mf train --epochs 1 --train", "mf train --epochs 1 --preset bpr --train"
        for command, text, status, message in [
            (mf, "user,item,timestamp,plays\n1,2,1600000000,3\n", 0, "values in 'plays'"),
            (mf, "row,user,item,plays\n1,2,3,4\n", 0, "rows in 'user', columns in 'item', values in 'plays'"),
            (mf, "u;i;r\n1;10;1.500\n3;4;750\n", 1, "--decimal point"),
            (mf, "u;i;r\n1;10;1.500\n3;4;0.750\n", 0, "2 entries"),
            (f"{mf} base --test", "wine,taster,rating\n2,1,3\n", 0, "rows in 'taster'"),
            (
                f"{mf} base --columns 1,2,3 --test",
                "wine,taster,rating\n2,1,3\n",
                1,
                "--columns taster,wine,3",
            ),
            (bpr, "user,item\n1,2\nitem,user\n5,1\n", 1, "another order"),
            (bpr, "DAVID,matrix\nbob,up\n", 0, "2 entries"),
            (bpr, "taster,wine\nbob,up\n", 0, "--header 1"),
            (bpr, "1,31,2020-01-01\n2,32,2020-01-02\n", 0, "2 entries"),
            (mf, "# 1 fan,x,5\na,x,1\n", 0, "built like rows"),
            (mf, "a,x,1\n% off,y,4\n", 0, "1 comments are built like rows"),
            (mf, "a,b,1\nc,d,2\n\ufeffa,d,3\n", 0, "in 2 rows"),
            (mf, "% mine\n%%MatrixMarket matrix coordinate real symmetric\n3 3 1\n2 1 5\n", 1, "banner"),
            (f"{mf} mtx --decimal comma --columns 2,1,3 --test", "1;2;3\n", 0, "has no effect"),
            *(
                (f"{workload} {options} --train", text, 0, message)
                for workload in ("mlp train --epochs 0", "logreg train")
                for options, text, message in [
                    ("", "1,2,3,target\n2,3,1,decoy\n3,3,3,target\n", "3 samples"),
                    ("--label kind", "400,450,kind\n1,2,a\n2,3,b\n", "2 samples"),
                    ("", "400,450,kind\n1,2,a\n2,3,a\n", "--header 1"),
                    ("", "id,a,label\n1,2,0\n2,3,1\n", "--drop id"),
                    ("--decimal comma", "1 1:0,5 3:4\n-1 2:1,5\n", "2 samples"),
                ]
            ),
        ]:
            with self.subTest(command, text=text):
                self.write("file", text)
                self.assertIn(message, self.talus(f"{command} file", status=status).stderr)

    def test_dropped_columns_leave_the_clean_twin(self):
        self.write("clean", CLEAN)
        wide = [["note", row[0], "x y", *row[1:], "9"] for row in ROWS]
        self.write("named", joined([["Note", "a", "more", "b", "label", "id"], *wide]))
        self.write("bare", joined(wide))
        for command in COMMANDS[1:]:
            losses = [
                self.events(f"{command} --train {name} --test {name} {drop}")["done"][0]["test_loss"]
                for name, drop in [("clean", ""), ("named", "--drop note,more,id"), ("bare", "--drop 1,3,6")]
            ]
            self.assertEqual(losses, losses[:1] * 3)
            self.assertIn("--drop id", self.talus(f"{command} --train named").stderr)

    def test_lone_processes_do_not_disturb_each_other(self):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.talus, ["topo"] * (8 if on_gpu() else 120)))

    def test_binary_files_of_format_1_open(self):
        for name in "ratings", "samples":
            shutil.copy(DATA / f"{name}-v1.safetensors", self.folder / name)
        facts = self.inspect("ratings", ranks=2)
        self.assertEqual([facts[k] for k in ("rows", "columns", "entries", "sum")], [2, 2, 3, 9.5])
        self.write("csv", "colour,size,label\nred,1,no\nblue,2.5,yes\nred,3,yes\n")
        words = "logreg train --one-hot --numeric size"
        self.assertEqual(self.checksum("logreg train", "samples"), self.checksum(words, "csv"))
        self.fails("mf train --train samples", "but one of 'samples'")


if __name__ == "__main__":
    unittest.main()
