import csv
import itertools
import json
import os
import pty
import random
import subprocess
import unittest

from harness import DATA, TALUS, CliTest, on_gpu, read_safetensors

PARITY = DATA / "adapm-parity"
ADAPM = "mf train --preset adapm -r 5 -e 12 --eps 0.8 --lambda 0.3 --wor_blocks 0 --wor_points false"


def predictions_by_hand(path, pairs):
    metadata, tensors = read_safetensors(path)
    rank = int(metadata["rank"])

    def lookup(side, name):
        text = bytes(tensors[f"{side}_id_bytes"])
        ids = [text[a:b].decode() for a, b in itertools.pairwise(tensors[f"{side}_id_offsets"])]
        if name not in ids:
            return 0, [0] * rank
        i = ids.index(name)
        return tensors[f"{side}_biases"][i], tensors[f"{side}_factors"][i * rank : (i + 1) * rank]

    for row, column in pairs:
        (b, w), (c, h) = lookup("row", row), lookup("column", column)
        product = sum(x * y for x, y in zip(w, h, strict=True))
        yield tensors["mean"][0] + tensors["scale"][0] * (b + c + product)


class MfTest(CliTest):
    def setUp(self):
        super().setUp()
        draw = random.Random(1)
        lines = [f"user{draw.randrange(90)},é{draw.randrange(70)},{draw.randrange(6)}\n" for _ in range(3000)]
        self.write("train.csv", "who,what,stars\n" + "".join(lines))

    def test_adapm_parity(self):
        expected = list(csv.DictReader((PARITY / "expected.tsv").read_text().splitlines(), delimiter="\t"))
        flags = (
            "--grid 1 --init_parameters 1 --num_rows 60 --num_cols=40 -t 1 --bold_driver 1 "
            "--signal_intent_rows 1 --signal_intent_cols 0 --sync_push 0 --enforce_random_keys 0 "
            "--enforce_full_replication 0 --prevent_full_model_pull 0 --sys.techniques all "
            "--early_stop 0 --max_runtime 100"
        )
        for algorithm, ranks in ("dsgd", None), ("dsgd", 3), ("columnwise", None), ("plain_sgd", None):
            epochs = self.events(f"{ADAPM} {flags} --algorithm {algorithm} -d", f"{PARITY}/", ranks=ranks)[
                "epoch"
            ]
            for found, row in zip(epochs, expected, strict=True):
                for key in ("train_loss", "test_loss"):
                    self.assertAlmostEqual(found[key] / float(row[key]), 1, delta=1e-3)

    def test_the_flags_of_the_store(self):
        def epoch(flags):
            words = f"mf train --train train.csv -e 1 -r 3 -t 1 --algorithm plain_sgd --windows 4 {flags}"
            return self.events(words, ranks=2)["epoch"][1]

        usual = epoch("")
        self.assertEqual((usual["remote_accesses"], usual["updates"]), (0, 3000))
        self.assertEqual(epoch("--early_stop 7")["updates"], 14)
        self.assertEqual(epoch("--sys.techniques relocation_only")["replicas"], 0)
        self.assertEqual(epoch("--sys.techniques replication_only")["relocations"], 0)
        self.assertGreater(epoch("--signal_intent_cols 0")["remote_accesses"], 0)
        self.assertGreater(epoch("--signal_intent_rows 0 --enforce_random_keys 1")["remote_accesses"], 20)
        self.assertEqual(epoch("--signal_intent_cols 0 --enforce_full_replication 1")["remote_accesses"], 0)
        self.assertGreater(epoch("--sync_push 1")["bytes"], 1.5 * usual["bytes"])

    def test_without_the_loss_there_is_no_bold_driver(self):
        epochs = self.events(f"{ADAPM} --compute_loss 0 -d", PARITY)["epoch"]
        self.assertEqual({epoch["step"] for epoch in epochs}, {0.8})

    def test_generated_factors_can_be_read_back(self):
        self.write("x.train.mmc", (PARITY / "train.mmc").read_text())
        first = self.events(f"{ADAPM} --grid 3 -d x. --write_generated_factors x.", ranks=2)
        again = self.events(f"{ADAPM} --grid 3 -d x. --init_parameters 1")
        self.assertEqual(first["done"][0]["checksum"], again["done"][0]["checksum"])
        start = [float(line) for line in (self.folder / "x.W.mma").read_text().splitlines()[2:]]
        self.assertAlmostEqual(sum(x * x for x in start) / len(start), 5**-0.5, delta=0.1)
        self.fails(f"{ADAPM} -r 4 -d x. --init_parameters 1", "x.W.mma: expected 4 values")

    @unittest.skipIf(on_gpu(), "promised on a CPU only")
    def test_ranks_and_threads_give_the_same_file(self):
        files, checksums = set(), set()
        for ranks, threads in itertools.product((1, 2, 3, 4), (1, 2)):
            command = (
                f"mf train --train train.csv --grid 5 --bold-driver 1 -e 4 --model m --threads {threads}"
            )
            events = self.events(command, ranks=ranks)
            self.assertEqual((events["start"][0]["ranks"], events["start"][0]["threads"]), (ranks, threads))
            checksums.add(events["done"][0]["checksum"])
            files.add((self.folder / "m").read_bytes())
        self.assertEqual(len(files), 1)
        self.assertEqual(checksums, {read_safetensors(self.folder / "m")[0]["checksum"]})

    def test_the_log_and_the_model_hold_what_is_promised(self):
        events = self.events("mf train --train train.csv --test train.csv -e 2 --model m", ranks=2)
        self.assertEqual(
            [(e["epoch"], e["updates"]) for e in events["epoch"]], [(0, 0), (1, 3000), (2, 3000)]
        )
        last = events["epoch"][-1]
        parts = last["compute_seconds"] + last["comm_seconds"] + last["wait_seconds"]
        self.assertAlmostEqual(parts, last["seconds"])
        self.assertGreater(min(last["compute_seconds"], last["comm_seconds"]), 0)  # waiting is what is left
        self.assertAlmostEqual(last["test_rmse"] ** 2, last["test_loss"])
        self.assertAlmostEqual(last["test_rmse"], events["done"][0]["train_rmse"])
        self.assertEqual(read_safetensors(self.folder / "m")[0]["grid"], str(events["start"][0]["grid"]))

    def expect_predictions(self, model, pairs, ranks):
        self.write("pairs", "".join(f"{row}\t{column}\n" for row, column in pairs))
        output = self.talus("mf predict --input pairs --model", model, ranks=ranks).stdout
        found = list(csv.DictReader(output.splitlines()))
        self.assertEqual([(line["row"], line["column"]) for line in found], pairs)
        for line, expected in zip(found, predictions_by_hand(self.folder / model, pairs), strict=True):
            self.assertAlmostEqual(float(line["prediction"]), expected, places=9)

    def test_predictions_follow_from_the_tensors(self):
        self.talus("mf train --train train.csv --model m")
        self.expect_predictions("m", [("user3", "é5"), ('a,"b', "é5"), ("user7", "new")] * 3, ranks=3)

    def test_a_model_of_format_version_1_opens(self):
        self.expect_predictions(DATA / "mf-model-v1.safetensors", [("ann", "Heat"), ("bob", "東京")], None)

    def test_more_ranks_than_rows(self):
        self.write("two", "a x 1\nb y 2\n")
        self.assertEqual(self.events("mf train --train two --model m", ranks=4)["done"][0]["epochs"], 30)

    def test_faults_end_all_ranks_with_one_message_before_training(self):
        self.write("bad.csv", (self.folder / "train.csv").read_text() + "a,b,inf\n")
        for arguments, message in [
            ("--train bad.csv", "bad.csv:3002: the value 'inf' is not finite"),
            ("--train train.csv --test absent", "absent: cannot read: No such file"),
            ("--train train.csv --model no/such/m", "no/such/m: cannot write: No such file"),
            ("--train train.csv --model .", "Is a directory"),
            ("--train train.csv --model /dev/null", "must be a regular file"),
            ("--train train.csv --log /dev/full", "/dev/full: cannot write: No space"),
            ("--train train.csv --num-rows 7", "--num-rows is 7, but the file has 90"),
        ]:
            self.assertNotIn("epoch", self.fails(f"mf train {arguments}", message, ranks=3).stderr)

    def test_bad_usage_has_status_2(self):
        for words, message in [
            ("", "a subcommand is needed"),
            ("mf train", "--train is required"),
            ("mf train --train train.csv --rank 0", "rank must be from 1"),
            ("mf train --train train.csv --seed -1", "--seed"),
            ("mf train --train train.csv --rnak 3", "--rnak"),
            ("mf train --train train.csv --log ./train.csv", "would overwrite"),
            ("mf train --train train.csv --log m --model m", "would overwrite"),
            ("mf predict --model m --input train.csv --output m", "would overwrite"),
        ]:
            self.fails(words, message, status=2)
        self.fails("mf train --precision half", "half", ranks=2, status=2)
        self.assertEqual(self.talus("mf train --help", ranks=2).stdout.count("Usage"), 1)

    def test_integers_are_decimal(self):
        start = self.events("mf train --train train.csv -e 0 --seed 08 -r 010")["start"][0]
        self.assertEqual((start["seed"], start["rank"]), (8, 10))
        self.fails(f"mf train --train train.csv --seed {2**64}", "--seed", status=2)

    def test_bad_input_leaves_the_old_log(self):
        self.write("log", "old")
        self.write("bad", "1 2 x")
        self.fails("mf train --train bad --log log", "bad:1")
        self.assertEqual((self.folder / "log").read_text(), "old")

    def test_divergence_keeps_the_old_model(self):
        self.write("m", "good")
        self.fails("mf train --train train.csv --step 1e6 --model m", "try a step smaller", ranks=2)
        self.assertEqual((self.folder / "m").read_text(), "good")
        self.assertEqual(sorted(os.listdir(self.folder)), ["m", "train.csv"])

    def test_a_terminal_gets_a_bar_and_a_log_gets_lines(self):
        plain = self.talus("mf train --train train.csv -e 3").stderr
        self.assertRegex(plain, r"\nepoch 2/3 .* updates/s .* left\n")
        self.assertNotIn("\x1b", plain)
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        command = [TALUS, "mf", "train", "--train", "train.csv", "-e", "3"]
        subprocess.run(
            command, cwd=self.folder, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True
        )
        shown = b""
        while b"saved" not in shown:
            shown += os.read(ours, 1 << 16)
        self.assertRegex(shown.decode(), r"\r\[#+ +\] 2/3 .* updates/s .* left")

    def test_gnu_openmp_spins_only_briefly_unless_the_user_says_otherwise(self):
        def spins(**chosen):
            plain = {name: value for name, value in os.environ.items() if "OMP_" not in name}
            shown = self.talus("--version", env=plain | chosen | {"OMP_DISPLAY_ENV": "verbose"}).stderr
            return [line.split("'")[1] for line in shown.splitlines() if "GOMP_SPINCOUNT" in line]

        gnu = "libgomp" in subprocess.run(["ldd", TALUS], capture_output=True, text=True, check=True).stdout
        for chosen, count in ({}, 10000), ({"GOMP_SPINCOUNT": "7"}, 7), ({"OMP_WAIT_POLICY": "passive"}, 0):
            self.assertEqual(spins(**chosen), [str(count)] if gnu else [])

    def test_a_test_value_that_overflows_is_refused(self):
        self.write("train.csv", "a,x,1\nb,y,2\n")
        self.write("test.csv", "a,y,1e300\n")
        self.fails("mf train --train train.csv --test test.csv", "the error on the test set is not finite")

    def test_generate_and_inspect(self):
        self.talus("generate ratings --train g.txt --rows 50 --columns 40 --entries 900")
        lines = [line.split() for line in (self.folder / "g.txt").read_text().splitlines()]
        facts = json.loads(self.talus("inspect g.txt --json", ranks=2).stdout)
        self.assertEqual((facts["format"], facts["rows"], facts["entries"]), ("delimited", 50, 900))
        self.assertEqual(facts["columns"], len({line[1] for line in lines}))
        self.assertAlmostEqual(facts["sum"], sum(float(line[2]) for line in lines))


if __name__ == "__main__":
    unittest.main()
