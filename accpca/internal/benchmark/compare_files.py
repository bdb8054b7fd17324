"""Times the whole accpca process against a running Python that reads the same file and fits it."""

import argparse
import gzip
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import scipy.io
import scipy.sparse as sp
from numpy.random import Generator
from scipy.sparse.linalg import LinearOperator, eigsh

import measurement
from baselines import Baseline, list_baselines, make_covariance_operator
from workloads import Array, Matrix, generate_counts, generate_gaussian, power_law

GZIP_LEVEL = 6  # the default of the gzip command


@dataclass(frozen=True)
class FileWorkload:
    extension: str
    k: int
    write: Callable[[Generator, Path], object]
    read: Callable[[Path], Matrix]
    is_graph: bool = False


def generate_table(rng: Generator) -> pl.DataFrame:
    return pl.DataFrame(generate_gaussian(rng, 500_000, power_law(40, 1)), orient="row")


def generate_cells(rng: Generator) -> sp.csr_matrix:
    return generate_counts(rng, 30_000, 15_000, 400, 25)


def write_gzip_csv(rng: Generator, path: Path) -> None:
    path.write_bytes(gzip.compress(generate_table(rng).write_csv(float_precision=5).encode(), GZIP_LEVEL))


def write_embeddings(rng: Generator, path: Path) -> None:
    vectors = pl.Series("vector", generate_gaussian(rng, 150_000, power_law(384, 0.8), np.float32))
    vectors.to_frame().write_parquet(path, compression="snappy", row_group_size=10_000)


def write_matrix_market(rng: Generator, path: Path) -> None:
    with gzip.open(path, "wb", GZIP_LEVEL) as file:
        scipy.io.mmwrite(file, generate_cells(rng).expm1().rint().astype(np.int32))


def write_edge_list(rng: Generator, path: Path) -> None:
    """Writes each edge of a graph with power-law degrees once, with consecutive node numbers."""
    weights = rng.permutation(power_law(1_000_000, 0.55))
    edges = np.sort(rng.choice(len(weights), (5_000_000, 2), p=weights / weights.sum()), axis=1)
    edges = np.unique(edges[edges[:, 0] < edges[:, 1]], axis=0)
    _, node_numbers = np.unique(edges, return_inverse=True)
    pl.DataFrame(node_numbers.reshape(-1, 2), orient="row").write_csv(path, separator="\t", include_header=False)


def read_csv(path: Path) -> Array:
    return pl.read_csv(path).to_numpy()


def read_matrix_market(path: Path) -> sp.csr_matrix:
    return sp.csr_matrix(scipy.io.mmread(path, spmatrix=True), dtype=np.float64)


def read_edge_list(path: Path) -> sp.csr_matrix:
    edges = pl.read_csv(path, separator="\t", has_header=False).cast(pl.Int32).to_numpy()
    order = int(edges.max()) + 1
    triangle = sp.csr_matrix((np.ones(len(edges)), tuple(edges.T)), shape=(order, order))
    return triangle + triangle.T


FILE_WORKLOADS = {
    "csv": FileWorkload("csv", 5, lambda r, p: generate_table(r).write_csv(p, float_precision=5), read_csv),
    "csv-digits": FileWorkload("csv", 5, lambda r, p: generate_table(r).write_csv(p), read_csv),
    "csv-gzip": FileWorkload("csv.gz", 5, write_gzip_csv, read_csv),
    "parquet": FileWorkload(
        "parquet", 5, lambda r, p: generate_table(r).write_parquet(p), lambda p: pl.read_parquet(p).to_numpy()
    ),
    "embeddings": FileWorkload("parquet", 32, write_embeddings, lambda p: pl.read_parquet(p)["vector"].to_numpy()),
    "sparse-npz": FileWorkload("npz", 30, lambda r, p: sp.save_npz(p, generate_cells(r)), sp.load_npz),
    "mtx-gzip": FileWorkload("mtx.gz", 30, write_matrix_market, read_matrix_market),
    "graph": FileWorkload("edges", 10, write_edge_list, read_edge_list, is_graph=True),
}


def select_baseline(x: Matrix, tol: float, covariance: LinearOperator, true_variances: Array) -> Baseline:
    baselines = list_baselines(x, tol)
    passed = measurement.calibrate_baselines(baselines, x, tol, covariance, true_variances)
    name = min(passed, key=lambda key: passed[key])
    return baselines[name][passed[name][1]]


def run_file_workload(name: str, args: argparse.Namespace) -> float:
    """Prints one row and returns the speedup over the baseline, or 0 for a wrong result."""
    workload = FILE_WORKLOADS[name]
    path = args.cache / f"{name}-file-{args.seed}.{workload.extension}"
    if not path.exists():
        workload.write(np.random.default_rng(args.seed), path)
    x, k = workload.read(path), workload.k
    tol, operator = measurement.get_default_tolerance(x), x if workload.is_graph else make_covariance_operator(x)
    true_values = measurement.compute_true_values(operator, k)
    if workload.is_graph:
        subcommand, keys = "eig", ("values", "vectors")
    else:
        subcommand, keys = "fit", ("explained_variance", "components")
    solve: Baseline = (
        (lambda a, count: eigsh(a, count, which="LA", tol=tol))
        if workload.is_graph
        else select_baseline(x, tol, operator, true_values)
    )

    command = [args.binary, subcommand, str(path), "-k", str(k)]
    baseline_times, process_times = [], []
    for _ in range(args.runs):
        baseline_times.append(measurement.measure_time(lambda: solve(workload.read(path), k))[0])
        time.sleep(measurement.BLAS_SPIN_SECONDS)
        process_times.append(measurement.measure_time(subprocess.check_output, command)[0])
    result = json.loads(subprocess.check_output([*command, "--json"]))
    error = measurement.compute_error(operator, true_values, result[keys[0]], result[keys[1]])
    baseline_seconds, process_seconds = statistics.median(baseline_times), statistics.median(process_times)
    speedup = baseline_seconds / process_seconds if error <= tol else 0.0
    print(
        f"{name:10} {path.stat().st_size / 1e6:.0f} MB k={k} | baseline {baseline_seconds:.3f}s"
        f" | accpca {process_seconds:.3f}s (error {error:.0e}) | {measurement.format_speedup(speedup)}"
    )
    return speedup
