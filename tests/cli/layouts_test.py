"""Text that could be misread gives the right values, or a refusal whose advice works."""

import csv
import datetime
import json
import os
import pty
import re
import shlex
import subprocess
import unicodedata
import unittest

from harness import DATA, TALUS, CliTest, read_safetensors

ROWS = range(40)


def days(*date):
    return (datetime.datetime(*date) - datetime.datetime(1970, 1, 1)).total_seconds() / 86400


def lines(header, row, rows=ROWS):
    return "".join(f"{line}\n" for line in ([header] if header else []) + [row(n) for n in rows])


class Layouts(CliTest):
    def read(self, text, *options, ranks=None):
        """The tensors of a table of samples, and what Talus says about it."""
        self.write("data.csv", text)
        said = self.talus("convert data.csv out.st --as samples", *options, ranks=ranks).stderr
        return read_safetensors(self.folder / "out.st")[1], said

    def entries(self, path, *options, ranks=None):
        self.talus(f"convert {path} out.csv --as ratings", *options, ranks=ranks)
        with (self.folder / "out.csv").open(newline="") as file:
            return [tuple(row) for row in csv.reader(file)]

    def categories(self, tensors):
        text, ends = bytes(tensors["feature_id_bytes"]), tensors["feature_id_offsets"]
        return sorted(text[a:b].decode() for a, b in zip(ends, ends[1:], strict=False))

    def advice(self, command, option):
        """The values that a refusal suggests for an option."""
        message = self.fails(command, option).stderr
        return [
            shlex.split(value)[0] for value in re.findall(option + r" ('[^']*'|[^\s,]+(?:,\S+)?|,)", message)
        ]

    def test_semicolons_inside_a_field_do_not_delimit(self):
        for header in ("", "tags,age,label"):
            tensors, _ = self.read(
                lines(header, lambda n: f"{['a;b;c', 'c;a;b'][n % 2]},{20 + n % 7},{n % 3}")
            )
            self.assertEqual(self.categories(tensors), ["1=a;b;c", "1=c;a;b", "2"])
            self.assertEqual(tensors["labels"], tuple(n % 3 for n in ROWS))

    def test_two_delimiters_that_fit_are_a_question(self):
        text = lines("", lambda n: f"{n % 3};{n % 4};{n % 2},red,{n % 5}")
        self.write("data.csv", text)
        self.assertEqual(self.advice("inspect data.csv", "--delimiter"), [";", ","])
        self.assertEqual(self.read(text, "--delimiter", ",")[0]["labels"], tuple(n % 5 for n in ROWS))

    def test_a_broken_line_does_not_change_the_delimiter(self):
        self.write("data.csv", lines("", lambda n: f"2024-03-01 10:00,u{n},i{n}" + ",4" * (n != 7)))
        self.fails("mf train --train data.csv", "data.csv:8: expected 4 fields")

    def test_marks_of_gaps_name_no_columns(self):
        for mark in ("\\N", "NULL", "<NA>", "None", "NaT", "."):
            tensors, _ = self.read(f"{mark},{mark},1.5,0\n1,2,3,1\n3,6,5,0\n")
            self.assertEqual(tensors["features"], (2, 4, 1.5, 1, 2, 3, 3, 6, 5), mark)

    def test_a_first_line_of_unknown_words_is_a_question(self):
        names = [a + b for a in "abcd" for b in "wxyz"]
        self.write("pairs.csv", lines("", lambda n: f"{names[n]},{names[n][::-1]}", range(16)))
        self.assertEqual(self.advice("inspect pairs.csv", "--header"), ["1", "0"])
        self.assertEqual(len(self.entries("pairs.csv", "--header", 0)), 16)

    def test_a_header_that_lacks_a_name(self):
        self.write("data.csv", lines("id,age,label", lambda n: f"{n},{30 + n % 5},{n % 2},{n % 3}"))
        self.fails("logreg train --train data.csv", "one name short")
        self.assertIn(
            "row names", self.read(lines("size,age,label", lambda n: f"{n},{n % 4},{n % 5},{n % 2}"))[1]
        )

    def test_quotes_are_proved_by_the_whole_file(self):
        for place in (3, 4000):
            rows = [(f"u{n}", 'pipe, 12" long' if n == place else "nail", "3") for n in range(4001)]
            text = "".join(",".join(row) + "\n" for row in rows)
            self.write("spark.csv", text.replace('pipe, 12" long', r'"pipe, 12\" long"'))
            self.assertEqual(self.entries("spark.csv", ranks=3), rows)
            rows[place] = ("u", '"Weird Al" Yankovic', "2")
            self.write("plain.tsv", "".join("\t".join(row) + "\n" for row in rows))
            self.assertEqual(self.entries("plain.tsv", ranks=2), rows)

    def test_a_stray_quote_swallows_no_rows(self):
        rows = [(f"u{n}", {5: '"Heroes', 30: 'vinyl 12"'}.get(n, f"song {n}"), "3") for n in ROWS]
        self.write("data.tsv", "".join("\t".join(row) + "\n" for row in rows))
        self.assertEqual(self.advice("mf train --train data.tsv", "--quotes"), ["none", "doubled"])
        self.assertEqual(self.entries("data.tsv", "--quotes", "none", ranks=2), rows)
        self.assertEqual(len(self.entries("data.tsv", "--quotes", "doubled")), 15)

    def test_line_ends_inside_quotes_need_no_option(self):
        tensors, _ = self.read('label,text\n1,fine\n0,"Hi Bob,\nthanks, Ann"\n1,bad\n')
        self.assertEqual(tensors["labels"], (1, 0, 1))

    def test_tabs_may_pad_blanks(self):
        self.write("data.txt", "1\t10 5\n1\t11 3\n2\t10 4\n")
        self.assertEqual(self.entries("data.txt"), [("1", "10", "5"), ("1", "11", "3"), ("2", "10", "4")])
        lists = "1\t110 111 112\n2\t110 113\n3\t111 112 113 114\n"
        self.write("data.txt", lists)
        self.assertEqual(len(self.entries("data.txt")), 9)
        self.write("data.txt", lists.replace("\t", ","))
        self.fails("inspect data.txt", "lists of items")
        self.write("data.txt", "u1\tsong 3\t3\nu2\tsong 4\t1\n")
        self.assertEqual(self.entries("data.txt"), [("u1", "song 3", "3"), ("u2", "song 4", "1")])

    def test_short_rows_are_named_under_their_header(self):
        self.write("data.csv", "a,label,note\n8.5,0,hi\n" + "0.5,1\n" * 20)
        self.fails("inspect data.csv", "data.csv:3: expected 3 fields")

    def test_baskets_are_named(self):
        goods = ["oat milk", "eggs", "rye bread", "soap", "tea", "jam"]
        for padded in (False, True):
            baskets = [(goods * 2)[n % 6 :][: 1 + n % 5] for n in ROWS]
            self.write(
                "data.csv", "".join(",".join(b + [""] * (5 - len(b)) * padded) + "\n" for b in baskets)
            )
            self.fails("mf train --preset als --train data.csv", "baskets")
        self.write(
            "data.csv", "".join(",".join([f"b{n}", *basket]) + "\n" for n, basket in enumerate(baskets))
        )
        self.assertEqual(
            self.entries("data.csv"), [(f"b{n}", one) for n, b in enumerate(baskets) for one in b]
        )

    def test_more_spellings_of_dates(self):
        for fields, values in [
            (["20230128T000000", "20230301T1200Z"], [days(2023, 1, 28), days(2023, 3, 1, 12)]),
            (["1949-01", "1960-12"], [days(1949, 1, 1), days(1960, 12, 1)]),
            (["03/25/58", "06/16/45", "01/02/03"], [days(1958, 3, 25), days(1945, 6, 16), days(2003, 1, 2)]),
            (["25.03.58", "16.06.99"], [days(1958, 3, 25), days(1999, 6, 16)]),
        ]:
            text = "when,label\n" + "".join(f"{field},{n % 2}\n" for n, field in enumerate(fields))
            self.assertEqual(list(self.read(text)[0]["features"]), values)
        self.write("data.csv", "born,label\n03/25/38,0\n03/25/42,1\n")
        self.fails("logreg train --train data.csv", "century")

    def test_codes_are_no_quantities(self):
        text = lines("zip,spend,label", lambda n: f"{['02134', '10001', '94110'][n % 3]},{n % 7},{n % 2}")
        self.assertEqual(self.categories(self.read(text, ranks=2)[0]), ["1=02134", "1=10001", "1=94110", "2"])
        self.assertEqual(self.read(text, "--numeric", "zip")[0]["features"][:2], (2134, 0))
        text = lines(
            "isbn,pages,label",
            lambda n: f"{221286835 + 7 * n}{'X' if n % 11 == 0 else n % 10},{n % 7},{n % 2}",
        )
        self.assertEqual(self.read(text)[0]["features"], tuple(n % 7 for n in ROWS))

    def test_a_row_of_totals_is_left_out(self):
        text = lines("district,area,rent", lambda n: f"{['north', 'south'][n % 2]},{50 + n % 9},{700.5 + n}")
        total = f"Total,{sum(50 + n % 9 for n in ROWS)},{sum(700.5 + n for n in ROWS)}\n"
        for ranks in (None, 3):
            tensors, said = self.read(text + total, ranks=ranks)
            self.assertEqual(tensors, self.read(text)[0])
            self.assertIn("totals", said)
        self.assertEqual(len(self.read(text + "north,9000,90000\n")[0]["labels"]), 41)

    def test_two_candidates_for_a_role_are_a_question(self):
        for header in ("age,outcome,has paid", "age,class,target"):
            text = lines(header, lambda n: f"{n % 9},{['won', 'lost', 'open'][n % 3]},{['yes', 'no'][n % 2]}")
            self.write("data.csv", text)
            names = self.advice("logreg train --train data.csv", "--label")
            self.assertEqual(
                [len(set(self.read(text, "--label", name)[0]["labels"])) for name in names], [3, 2]
            )
        for header in ("user,song,track,plays", "user,item,plays,clicks"):
            self.write("data.csv", lines(header, lambda n: f"{n % 9},{n % 5},{n % 4},{1 + n % 3}"))
            (columns,) = self.advice("mf train --train data.csv", "--columns")
            self.assertEqual(self.entries("data.csv", "--columns", columns)[0], tuple(columns.split(",")))

    def test_na_may_be_a_word(self):
        text = lines("size,region", lambda n: f"{n % 7},{['EU', 'NA', 'APAC', 'EU'][n % 4]}")
        self.assertIn("--missing empty", self.read(text)[1])
        self.assertEqual(self.read(text, "--missing", "empty")[0]["labels"], (1, 2, 0, 1) * 10)
        self.write("data.csv", "user,item,rating\n1,7,3\nNULL,8,4\n\\N,9,5\n")
        self.assertEqual(self.entries("data.csv")[1:], [("1", "7", "3")])

    def test_unicode_forms_are_one_category_and_cases_get_a_note(self):
        def text(forms):
            def word(n, words):
                return unicodedata.normalize(forms[n % len(forms)], words[n % 2])

            return lines("city,label", lambda n: f"{word(n, ['Köln', 'Nîmes'])},{word(n, ['été', 'Noël'])}")

        self.assertEqual(self.read(text(["NFC", "NFD", "NFD"]), ranks=2)[0], self.read(text(["NFC"]))[0])
        said = self.read(lines("road,label", lambda n: f"{['Straße', 'STRASSE', 'Weg'][n % 3]},{n % 2}"))[1]
        self.assertRegex(said, "'(Straße|STRASSE)' and '(Straße|STRASSE)' are two categories")

    def test_control_characters_never_reach_the_terminal(self):
        self.write(
            "data.csv", lines("a\x1b[2J,b\x9b,label", lambda n: f"{n % 7 or ''},c\x07{n % 3},k\x1b]0;{n % 2}")
        )
        for command in (
            "inspect data.csv",
            "mlp train --train data.csv --test-every 3 --epochs 1",
            "logreg train --train data.csv --test-every 3 --model m.st",
            "inspect m.st",
            "logreg train --train data.csv --label none",
            "logreg weights --model m.st",
            "logreg predict --model m.st --input data.csv",
        ):
            reader, writer = pty.openpty()
            done = subprocess.run(
                [TALUS, *command.split()], cwd=self.folder, stdout=writer, stderr=subprocess.PIPE, check=False
            )
            os.write(writer, b"end\n")
            shown = done.stderr
            while not shown.endswith(b"end\r\n"):
                shown += os.read(reader, 1 << 16)
            os.close(reader)
            os.close(writer)
            self.assertNotRegex(shown.decode(), "[\x07\x1b\x9b]", command)
            self.assertRegex(shown.decode(), r"\\x1b", command)
        self.assertIn("k\x1b]0;", self.talus("logreg predict --model m.st --input data.csv").stdout)

    def test_folders_of_spark(self):
        for folder, text in {
            "city=Le%20Havre": "1,0\n2,1\n",
            "city=__HIVE_DEFAULT_PARTITION__": "3,1\n",
        }.items():
            (self.folder / "table" / folder).mkdir(parents=True)
            self.write(f"table/{folder}/part-0.csv", "size,label\n" + text)
        self.talus("convert table out.csv", ranks=2)
        self.assertEqual(
            (self.folder / "out.csv").read_text(), "size,label,city\n1,0,Le Havre\n2,1,Le Havre\n3,1,\n"
        )
        self.fails("convert table table/city=Le%20Havre/part-0.csv", "would overwrite", status=2)
        (self.folder / "table/_delta_log").mkdir()
        for path in ("table", "table/city=Le%20Havre"):
            self.fails(f"logreg train --train {path}", "Delta Lake", ranks=2)

    def test_an_output_is_what_its_name_says(self):
        self.write("data.csv", lines("a,label", lambda n: f"{n % 7},{n % 2}"))
        self.talus("logreg train --train data.csv --model m.st")
        for command in ("logreg predict --model m.st --input data.csv --output", "convert data.csv"):
            self.fails(f"{command} out.PARQUET", "does not write .parquet", status=2)
            self.assertFalse((self.folder / "out.PARQUET").exists())

    def test_an_earlier_model_keeps_its_century(self):
        model = DATA / "logreg-model-first-conventions.safetensors"
        self.write("data.csv", "born,wait\n03/25/58,5\n03/25/2058,5\n03/25/1958,5\n")
        said = self.talus("logreg predict --format jsonl --input data.csv --model", model).stdout
        short, late, early = map(json.loads, said.splitlines())
        self.assertEqual(short, late)
        self.assertNotEqual(short, early)


if __name__ == "__main__":
    unittest.main()
