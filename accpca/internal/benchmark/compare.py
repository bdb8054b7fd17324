"""Compare accpca with the fastest baseline on the same data, at accpca's default tolerance.

A result counts only if every component's residual |C v - lambda v| / lambda is within the
tolerance (1e-8 for float64 data, 1e-5 for float32) and its variances are the true top k.
Each baseline runs with its cheapest configuration that passes, and times are medians of alternating runs.
Use an idle machine: the first run of a workload calibrates the baselines and saves the result in --cache.

By default, both sides are timed without reading the file, and RSpectra is among the baselines if Rscript
can load it. With --files, the whole accpca process is timed against a running Python that reads the
file and fits it.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from compare_files import FILE_WORKLOADS, run_file_workload
from compare_fit import run_workload
from workloads import DEFAULT, EXTRA, WORKLOADS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"workloads, by default: {' '.join(DEFAULT)}")
    parser.add_argument("--files", action="store_true", help=f"time from file to answer: {' '.join(FILE_WORKLOADS)}")
    parser.add_argument("--extra", action="store_true", help=f"add the other workloads: {' '.join(EXTRA)}")
    parser.add_argument("--binary", required=True, help="the accpca command")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "accpca-benchmark")
    parser.add_argument("--each", type=float, default=0, help="fail if any speedup is below this")
    parser.add_argument("--mean", type=float, default=0, help="fail if the geometric mean is below this")
    args = parser.parse_args()
    known = list(FILE_WORKLOADS if args.files else WORKLOADS)
    names = [*(args.names or (FILE_WORKLOADS if args.files else DEFAULT)), *(EXTRA if args.extra else ())]
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no workload is named {unknown[0]}; choose from {' '.join(known)}")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    args.cache.mkdir(parents=True, exist_ok=True)
    run = run_file_workload if args.files else run_workload
    speedups = [run(name, args) for name in dict.fromkeys(names)]
    mean = statistics.geometric_mean(speedups) if all(speedups) else 0.0
    print(f"geometric mean {mean:.2f}x, worst {min(speedups):.2f}x")
    sys.exit(not all(speedups) or min(speedups) < args.each or mean < args.mean)


if __name__ == "__main__":
    main()
