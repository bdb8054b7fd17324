"""Baseline implementations of top-k PCA in NumPy, SciPy, scikit-learn and RSpectra."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, svds
from sklearn.decomposition import PCA

from workloads import Array, Matrix


@dataclass(frozen=True)
class TimedEigenpairs:
    seconds: float
    variances: Array
    components: Array


type Eigenpairs = tuple[Array, Array]  # k variances, and k components as rows
type Baseline = Callable[[Matrix, int], Eigenpairs | TimedEigenpairs]  # one in another process times itself

MAX_COVARIANCE_COLUMNS = 2_000  # above this, baselines that form the d x d covariance are not tried


def compute_column_means(x: Matrix) -> Array:
    return np.asarray(x.mean(axis=0, dtype=np.float64), dtype=x.dtype).ravel()


def make_centered_operator(x: Matrix) -> LinearOperator:
    mean = compute_column_means(x)
    return LinearOperator(
        x.shape,
        dtype=x.dtype,
        matvec=lambda v: x @ v.ravel() - mean @ v.ravel(),
        rmatvec=lambda u: x.T @ u.ravel() - mean * u.sum(),
        matmat=lambda v: x @ v - mean @ v,
        rmatmat=lambda u: x.T @ u - np.outer(mean, u.sum(axis=0)),
    )


def make_covariance_operator(x: Matrix) -> LinearOperator:
    centered = make_centered_operator(x.astype(np.float64, copy=False))
    return centered.H @ centered * (1 / (x.shape[0] - 1))


def fit_sklearn(x: Matrix, k: int, **options: str | float) -> Eigenpairs:
    model = PCA(k, random_state=0, **options).fit(x)
    return model.explained_variance_, model.components_


def fit_scipy_svds(x: Matrix, k: int, **options: str | float) -> Eigenpairs:
    _, s, vt = svds(make_centered_operator(x), k, random_state=0, return_singular_vectors="vh", **options)
    order = np.argsort(-s)
    return s[order] ** 2 / (x.shape[0] - 1), vt[order]


def fit_numpy_covariance(x: Matrix, k: int) -> Eigenpairs:
    centered, d = x - compute_column_means(x), x.shape[1]
    values, vectors = eigh(centered.T @ centered / (x.shape[0] - 1), subset_by_index=(d - k, d - 1))
    return values[::-1], vectors.T[::-1]


def fit_in_float64(baseline: Baseline, x: Matrix, k: int) -> Eigenpairs | TimedEigenpairs:
    return baseline(x.astype(np.float64), k)


def fit_rspectra(x: Matrix, k: int, tol: float) -> TimedEigenpairs:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        if sp.issparse(x):
            columns = sp.csc_matrix(x, dtype=np.float64)
            columns.data.tofile(directory / "values")
            columns.indices.tofile(directory / "row_indices")
            columns.indptr.tofile(directory / "column_starts")
        else:
            np.ascontiguousarray(x.T, dtype=np.float64).tofile(directory / "values")
        script = Path(__file__).with_name("fit_rspectra.R")
        subprocess.run(["Rscript", script, *map(str, (*x.shape, k, tol))], cwd=directory, check=True)
        output = np.fromfile(directory / "output")
    return TimedEigenpairs(float(output[0]), output[1 : k + 1], output[k + 1 :].reshape(k, -1))


def list_r_baselines(tol: float) -> dict[str, list[Baseline]]:
    """Returns the configurations of RSpectra, or none if it is not installed."""
    command = ["Rscript", "-e", "library(RSpectra)"]
    if not shutil.which("Rscript") or subprocess.run(command, capture_output=True, check=False).returncode:
        return {}
    return {"RSpectra": [partial(fit_rspectra, tol=t) for t in (tol, tol / 100)]}


def list_baselines(x: Matrix, tol: float) -> dict[str, list[Baseline]]:
    """Maps the name of each baseline that applies to x to its configurations, cheapest first."""
    loose_to_tight = [tol**0.5, tol**0.5 / 10, tol, 0]
    baselines: dict[str, list[Baseline]] = {
        "sklearn arpack": [partial(fit_sklearn, svd_solver="arpack", tol=t) for t in loose_to_tight],
        "scipy arpack": [partial(fit_scipy_svds, solver="arpack", tol=t) for t in loose_to_tight],
        "scipy propack": [
            partial(fit_scipy_svds, solver="propack", tol=t, maxiter=min(600, *x.shape)) for t in (tol, tol / 100)
        ],
    }
    if x.shape[1] <= MAX_COVARIANCE_COLUMNS:
        baselines["sklearn covariance_eigh"] = [partial(fit_sklearn, svd_solver="covariance_eigh")]
        baselines["numpy covariance"] = [fit_numpy_covariance]
    if x.dtype == np.float32:
        for settings in baselines.values():
            settings.append(partial(fit_in_float64, settings[-1]))
    if not sp.issparse(x):
        baselines["sklearn randomized"] = [
            partial(fit_sklearn, svd_solver="randomized", iterated_power=p) for p in (2, 4, 7, 12, 20)
        ]
    return baselines
