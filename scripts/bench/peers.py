#!/usr/bin/env python3
"""Measures every workload beside its peer and the machine's limit. Needs torch, NumPy and GNU time.

Talus and the peers alternate, and nothing else should be running.
"""

import argparse
import tempfile
from pathlib import Path

import peers_logreg
import peers_mf
import peers_mlp
from peers_report import HEADER, Setting, plot
from timing import DEFAULT_TALUS, generate_ratings, print_table


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talus", type=Path, default=DEFAULT_TALUS)
    parser.add_argument("--libmf", type=Path, required=True, help="LIBMF's mf-train, built with AVX")
    parser.add_argument("--liblinear", type=Path, required=True, help="its training program")
    parser.add_argument("--train", type=Path, help="`row column value` lines, with whole ids [generated]")
    parser.add_argument("--test", type=Path, help="likewise, with --train")
    parser.add_argument("--a9a", type=Path, required=True)
    parser.add_argument("--fashion", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--target", type=float, default=0.672, help="the test RMSE to reach")
    parser.add_argument("--talus-options", default="--step 0.7 --lambda 0.009")
    parser.add_argument("--libmf-options", default="-l2 0.008")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--plot", type=Path, help="where to write the advantages as SVG")
    parser.add_argument("--only-peers", action="store_true", help="leave out stragglers and overlap")
    args = parser.parse_args()
    if (args.train is None) != (args.test is None):
        parser.error("give both --train and --test, or neither")
    return args


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(args, Path(scratch))
        if args.train is None:
            args.train, args.test = generate_ratings(args.talus, setting.scratch)
        rows = [*peers_mf.rows(setting), *peers_logreg.rows(setting), *peers_mlp.rows(setting)]
    print()
    print_table(HEADER, (row.cells() for row in rows))
    if args.plot:
        args.plot.write_text(plot(rows))
    for print_more in () if args.only_peers else (peers_logreg.print_stragglers, peers_mlp.print_overlap):
        print()
        print_more(setting)


if __name__ == "__main__":
    main()
