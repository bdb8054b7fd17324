"""Times the baselines, and checks an answer against the true eigenvalues."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator, eigsh

from baselines import Baseline, TimedEigenpairs
from workloads import Array, Matrix

type Calibration = dict[str, tuple[float, int]]

BLAS_SPIN_SECONDS = 0.3  # OpenBLAS threads spin for about this long after a call


def get_default_tolerance(x: Matrix) -> float:
    return 1e-5 if x.dtype == np.float32 else 1e-8


def compute_true_values(operator: LinearOperator, k: int) -> Array:
    values: Array = np.sort(eigsh(operator, k, which="LA", tol=1e-11, return_eigenvectors=False))[::-1]
    return values


def compute_error(
    covariance: LinearOperator, true_variances: Array, variances: ArrayLike, components: ArrayLike
) -> float:
    """The maximum of: relative residual, distance from the true variances, loss of orthonormality."""
    values, v = np.asarray(variances, float), np.asarray(components, float).T
    if values.shape != true_variances.shape or v.shape != (covariance.shape[0], len(true_variances)):
        return np.inf
    residual = np.linalg.norm(covariance @ v - v * values, axis=0) / values
    worst = np.max(np.r_[residual, abs(values / true_variances - 1), abs(v.T @ v - np.eye(len(values))).ravel()])
    return np.inf if np.isnan(worst) else float(worst)


def measure_time[*Args, Result](call: Callable[[*Args], Result], *args: *Args) -> tuple[float, Result]:
    start = time.perf_counter()
    result = call(*args)
    return time.perf_counter() - start, result


def run_baseline(baseline: Baseline, x: Matrix, k: int) -> TimedEigenpairs:
    seconds, result = measure_time(baseline, x, k)
    return result if isinstance(result, TimedEigenpairs) else TimedEigenpairs(seconds, *result)


def calibrate_baselines(
    baselines: dict[str, list[Baseline]], x: Matrix, tol: float, covariance: LinearOperator, true_variances: Array
) -> Calibration:
    """Maps each baseline that reaches the tolerance to (seconds, index of its setting)."""
    passed, k = {}, len(true_variances)
    for name, settings in baselines.items():
        for index, call in enumerate(settings):
            try:
                result = run_baseline(call, x, k)
            except (np.linalg.LinAlgError, ValueError):
                continue
            if compute_error(covariance, true_variances, result.variances, result.components) <= tol:
                passed[name] = (min(result.seconds, run_baseline(call, x, k).seconds), index)
                break
    return passed


def format_speedup(speedup: float) -> str:
    return f"{speedup:.2f}x" if speedup else "WRONG"
