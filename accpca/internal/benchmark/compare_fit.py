"""Times the fit alone, on data that is already in memory."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import measurement
from baselines import list_baselines, list_r_baselines, make_covariance_operator
from workloads import WORKLOADS, Matrix, Workload

CANDIDATE_TIME_RATIO = 1.5  # calibration times are noisy, so baselines this close to the fastest are timed again


def load_workload(workload: Workload, stem: Path, seed: int) -> tuple[Path, Matrix]:
    for path, read in ((stem.with_suffix(".npy"), np.load), (stem.with_suffix(".npz"), sp.load_npz)):
        if path.exists():
            return path, read(path)
    x = workload.generate(np.random.default_rng(seed))
    if sp.issparse(x):
        sp.save_npz(stem.with_suffix(".npz"), x, compressed=False)
    else:
        np.save(stem.with_suffix(".npy"), x)
    return load_workload(workload, stem, seed)


def run_workload(name: str, args: argparse.Namespace) -> float:
    """Prints one row and returns the speedup over the fastest baseline, or 0 for a wrong result."""
    stem, k = args.cache / f"{name}-{args.seed}", WORKLOADS[name].k
    path, x = load_workload(WORKLOADS[name], stem, args.seed)
    tol, covariance = measurement.get_default_tolerance(x), make_covariance_operator(x)
    baselines = list_baselines(x, tol) | list_r_baselines(tol)

    cache_path = stem.with_name(f"{stem.name}-tolerance-{tol:.0e}-baselines-{len(baselines)}.json")
    if not cache_path.exists():
        true_variances = measurement.compute_true_values(covariance, k)
        calibration = measurement.calibrate_baselines(baselines, x, tol, covariance, true_variances)
        cache_path.write_text(json.dumps({"true_variances": true_variances.tolist(), "baselines": calibration}))
    cached = json.loads(cache_path.read_text())
    true_variances, passed = np.array(cached["true_variances"]), cached["baselines"]
    label = f"{name:10} {x.shape[0]}x{x.shape[1]} {x.dtype} k={k}"
    if not passed:
        sys.exit(f"{label} | no baseline reaches the tolerance {tol}")

    max_seconds = CANDIDATE_TIME_RATIO * min(seconds for seconds, _ in passed.values())
    candidates = {key: baselines[key][index] for key, (seconds, index) in passed.items() if seconds <= max_seconds}
    times: dict[str, list[float]] = {key: [] for key in candidates}
    fit_times = []
    for _ in range(args.runs):
        for key, call in candidates.items():
            times[key].append(measurement.run_baseline(call, x, k).seconds)
        time.sleep(measurement.BLAS_SPIN_SECONDS)
        result = json.loads(subprocess.check_output([args.binary, "fit", str(path), "-k", str(k), "--json"]))
        fit_times.append(result["fit_seconds"])
    error = measurement.compute_error(covariance, true_variances, result["explained_variance"], result["components"])
    best = min(times, key=lambda key: statistics.median(times[key]))
    baseline_seconds, fit_seconds = statistics.median(times[best]), statistics.median(fit_times)
    speedup = baseline_seconds / fit_seconds if error <= tol else 0.0
    print(
        f"{label} | {best} {baseline_seconds:.4f}s | accpca {fit_seconds:.4f}s"
        f" ({result['passes']:.3g} passes, error {error:.0e}) | {measurement.format_speedup(speedup)}"
    )
    return speedup
