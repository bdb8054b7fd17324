"""Times a fit from host memory with PyTorch and with BenchmarkFit, on the same rows and the same GPU.

Usage: compare_pytorch.py TEST_BINARY [ROWS,COLUMNS,K,EXPONENT ...]

TEST_BINARY is the output of `go test -c ./accpca/cuda`. The rows are float32, and variance i is i^-EXPONENT.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

WORKLOADS = ["2000000,1024,64,0.8", "100000,16000,50,0.7", "300000,4096,256,0.8"]
TOLERANCE = 1e-4
RUN_COUNT = 5
OVERSAMPLING = 14

Pairs = tuple[torch.Tensor, torch.Tensor]  # eigenvalues, and eigenvectors as columns


def generate_rows(row_count: int, column_count: int, exponent: float) -> torch.Tensor:
    torch.manual_seed(1)
    mixing = torch.linalg.qr(torch.randn(column_count, column_count)).Q
    mixing *= torch.arange(1, column_count + 1).pow(-exponent / 2).unsqueeze(1)
    return torch.addmm(torch.randn(column_count) / 5, torch.randn(row_count, column_count), mixing)


def solve_covariance(rows: torch.Tensor, k: int) -> Pairs:
    centered = rows - rows.mean(dim=0)
    values, vectors = torch.linalg.eigh(centered.T @ centered)
    return values[-k:] / (len(rows) - 1), vectors[:, -k:]


def solve_block_krylov(rows: torch.Tensor, k: int) -> Pairs:
    centered = rows - rows.mean(dim=0)
    blocks = [torch.linalg.qr(torch.randn(rows.shape[1], k + OVERSAMPLING)).Q]
    products = []
    while True:
        products.append(centered.T @ (centered @ blocks[-1]) / (len(rows) - 1))
        basis, basis_product = torch.hstack(blocks), torch.hstack(products)
        values, rotation = torch.linalg.eigh((basis.T @ basis_product).double())
        values, rotation = values[-k:].float(), rotation[:, -k:].float()
        vectors = basis @ rotation
        is_full = basis.shape[1] + k + OVERSAMPLING > rows.shape[1]
        if is_full or compute_residual(basis_product @ rotation, (values, vectors)) < 0.7 * TOLERANCE:
            return values, vectors
        block = products[-1]
        for _ in range(2):
            block = torch.linalg.qr(block - basis @ (basis.T @ block)).Q
        blocks.append(block)


def compute_residual(product: torch.Tensor, pairs: Pairs) -> float:
    values, vectors = pairs
    return ((product - values * vectors).norm(dim=0) / values).max().item()


def compute_true_residual(rows: torch.Tensor, pairs: Pairs) -> float:
    centered, vectors = rows.double(), pairs[1].double()
    centered -= centered.mean(dim=0)
    return compute_residual(centered.T @ (centered @ vectors) / (len(rows) - 1), (pairs[0].double(), vectors))


def measure_seconds(function: Callable[[], object]) -> float:
    """Returns the median of RUN_COUNT calls, after one that is not timed."""
    timestamps = []
    for _ in range(RUN_COUNT + 1):
        function()
        torch.cuda.synchronize()
        timestamps.append(time.perf_counter())
    return statistics.median(end - start for start, end in zip(timestamps, timestamps[1:]))


def run_benchmark(binary: str, host_rows: torch.Tensor, k: int) -> Pairs:
    with tempfile.TemporaryDirectory() as directory:
        rows_path, pairs_path = Path(directory, "rows.f32"), Path(directory, "pairs.json")
        host_rows.numpy().tofile(rows_path)
        flags = [f"-rows={rows_path}", f"-columns={host_rows.shape[1]}", f"-k={k}", f"-pairs={pairs_path}"]
        subprocess.run([binary, "-test.run=^$", "-test.bench=BenchmarkFit", "-test.benchtime=1x", *flags], check=True)
        values, vectors = (torch.tensor(item, dtype=torch.float64) for item in json.loads(pairs_path.read_text()))
    return values, vectors.reshape(k, -1).T


def compare_workload(binary: str, workload: str) -> None:
    *shape, exponent = workload.split(",")
    row_count, column_count, k = map(int, shape)
    rows = generate_rows(row_count, column_count, float(exponent))
    host_rows = rows.cpu()
    print(f"{workload}: PyTorch upload {measure_seconds(host_rows.cuda):.4f} s", flush=True)
    for solve in (solve_covariance, solve_block_krylov):
        seconds, residual = measure_seconds(partial(solve, rows, k)), compute_true_residual(rows, solve(rows, k))
        print(f"{workload}: PyTorch {solve.__name__} {seconds:.4f} s, residual {residual:.1e}", flush=True)
    torch.cuda.empty_cache()
    residual = compute_true_residual(rows, run_benchmark(binary, host_rows, k))
    print(f"{workload}: accpca residual {residual:.1e}", flush=True)


if __name__ == "__main__":
    torch.set_default_device("cuda")
    for name in sys.argv[2:] or WORKLOADS:
        compare_workload(sys.argv[1], name)
