"""The fitted attributes of each of scikit-learn's solvers, from the sums of the rows."""

from functools import cache
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lda_fast._common import Floats
from lda_fast._core.problem import Problem, Solution, blas_work
from lda_fast._core.settings import Estimate, Rule, Settings
from lda_fast._core.whiten import Spectral, Spectrum, Whitener
from lda_fast._input import Features
from lda_fast._models.lda.description import LINEAR
from lda_fast._models.lda.predictors import LinearPredictor, needs_distances
from lda_fast._models.lda.projection import Projection, between_rows
from lda_fast._models.lda.solver import LinearSolver
from lda_fast._runtime.blas import lapack, with_blas
from lda_fast._runtime.matrices import product
from lda_fast._runtime.threads import DEFAULT_THREADS
from lda_fast._sums.covariance import require_matrices
from lda_fast._sums.products import symmetric
from lda_fast.sklearn._covariances import PooledEstimate
from lda_fast.sklearn._eigenvectors import Eigenvectors, TotalEigenvectors, leading_axes, shares
from lda_fast.sklearn._scorers import LinearScorers

# scikit-learn's default. Its square is the variance at which our own solver cuts.
_DEFAULT_TOL = 1e-4
# Scores of these sizes keep two decimals in float32, and six in float64.
_LARGEST_SHARED_TERM = {np.float32: 1e5, np.float64: 1e10}


@cache
def _svd_covariance() -> Estimate:
    """What the installed "svd" divides by: n in scikit-learn 1.9, but n - k in 1.6."""
    probe = LinearDiscriminantAnalysis().fit([[0.0], [2.0], [4.0], [6.0]], [0, 0, 1, 1])
    return Estimate.MLE if abs(probe.scalings_[0, 0]) > 0.9 else Estimate.POOLED


def _truncating_whitener(problem: Problem, tol: float) -> Whitener:
    """Drop each direction in which the standardised rows have a singular value up to `tol`."""
    spectrum = Spectrum(problem.system(DEFAULT_THREADS))
    # Our units give each feature a variance of 1 over n - k, and scikit-learn's over n.
    kept = spectrum.values * (problem.n / (problem.n - problem.k)) > tol**2
    bases = [(spectrum.basis[kept], spectrum.values[kept] ** -0.5)]
    return Spectral(problem.units, problem.counts, bases, 0, 0)


def _separates(solver: LinearSolver) -> bool:
    """Whether classes differ along some direction that has no variance within them."""
    units, whitener = solver.problem.units, solver.whitener
    return len(units.separating) > 0 or (
        isinstance(whitener, Spectral) and any(len(basis) for basis, _ in whitener.bases[1:])
    )


def _spare_directions(solver: LinearSolver, taken: Floats, count: int) -> Floats:
    """Whitened directions of unit variance beside those taken; zeros once there are no more."""
    scale = solver.problem.units.scale
    lengths = np.divide(1, scale, out=np.zeros(len(scale)), where=scale > 0)
    # Any will do, and rows that follow no pattern reach every direction that has variance.
    rows = solver.whitener.whiten(
        np.random.default_rng(0).normal(size=(count, len(scale))) * lengths
    )
    rounding = 1e-10 * np.linalg.norm(rows)
    for _ in range(2):  # the second pass removes what rounding left of the first
        rows -= (rows @ taken.T) @ taken
    sizes, directions = lapack.singular_directions(rows)
    spare: Floats = directions * (sizes > rounding)[:, None]
    return spare


def _centred_attributes(
    solver: LinearSolver, tol: float
) -> tuple[dict[str, Any], Solution, Projection]:
    """The "svd" solver, which classifies on the axes that pass `tol`."""
    problem = solver.problem
    k, d = problem.offsets.shape
    whitened = solver.whitener.whiten(problem.offsets)
    sizes, directions = leading_axes(between_rows(whitened, problem.priors)[0], min(k - 1, d))
    # A separating axis is as long as we chose to make it, so it is no measure for the others.
    measure = 1 if sizes[0] > 1 and _separates(solver) else sizes[0]
    rank = int(np.count_nonzero(sizes > tol * measure))
    directions[rank:] = 0
    # LAPACK points a lone axis at the second class, but gives a lone feature a positive weight.
    if d == 1:
        directions = np.abs(directions)
    elif k == 2 and whitened[1] @ directions[0] < 0:
        directions *= -1
    axes, centres = solver.whitener.lift(directions), product(whitened, directions.T)
    scalings = axes[:rank]
    if rank < len(axes) and tol == _DEFAULT_TOL:
        spare = _spare_directions(solver, directions[:rank], len(axes) - rank)
        scalings = np.concatenate([scalings, solver.whitener.lift(spare)])
    attributes = {
        "xbar_": problem.centre,
        "scalings_": scalings.T,
        "explained_variance_ratio_": shares(sizes**2),
    }
    projection = Projection(axes, centres, np.ones(len(sizes)), sizes**2)
    return attributes, solver.solution(DEFAULT_THREADS, product(centres, axes)), projection


def _solver_for(estimate: PooledEstimate, estimator: Any) -> LinearSolver:
    is_svd = estimator.solver == "svd"
    moments = estimate.unshrunk if is_svd else estimate.weighted
    covariance = _svd_covariance() if is_svd else Estimate.MLE
    problem = Problem(moments, Settings(estimate.priors, covariance=covariance))
    if is_svd and estimator.tol != _DEFAULT_TOL:
        return LinearSolver(problem, _truncating_whitener(problem, estimator.tol))
    freedom = moments.n_rows - problem.k
    if not is_svd and np.count_nonzero(problem.priors) < problem.k:
        freedom -= (moments.counts - 1) @ (problem.priors == 0)  # those have added nothing
    if not estimate.is_shrunk and freedom < problem.units.n_ordinary:
        # Too few rows for any inverse. Both dropping and keeping the unseen directions can fall
        # to near chance, which shrinking does not. Then it is tempered too, as LDA is.
        problem = Problem(
            moments, problem.settings._replace(shrinkage=Rule.AUTO, temperature=Rule.AUTO)
        )
    return LINEAR.solver(problem, DEFAULT_THREADS)


def _eigenvectors(solver: LinearSolver, estimate: PooledEstimate, width: int) -> Any:
    whitener, problem = solver.whitener, solver.problem
    # The total covariance does not share the shrinkage that too few rows have forced on us.
    if estimate.total is None or whitener.shrinkage:
        weighted = between_rows(whitener.whiten(problem.offsets), problem.priors)[0]
        return Eigenvectors(whitener, weighted, width)
    return TotalEigenvectors(whitener, estimate.total, width)


def _attributes(estimate: PooledEstimate, estimator: Any, dtype: Any) -> dict[str, Any]:
    solver, n_threads = _solver_for(estimate, estimator), DEFAULT_THREADS
    is_svd = estimator.solver == "svd"
    moments = estimate.weighted
    problem, (k, d) = solver.problem, moments.shift.shape
    width = estimator.n_components or min(k - 1, d)
    found: dict[str, Any] = {}
    axes = None
    if is_svd:
        found, solution, axes = _centred_attributes(solver, estimator.tol)
        found["explained_variance_ratio_"] = found["explained_variance_ratio_"][:width]
    else:
        solution = solver.solution(n_threads)
    axes = (axes or solver.projection(n_threads)) if needs_distances(solution) else None
    found |= {"priors_": problem.priors, "means_": moments.shift}
    # scikit-learn's covariance is always float64, and so is what it derives from that.
    found = {name: value.astype(dtype) for name, value in found.items()}
    terms = LinearPredictor(Features(d), np.arange(k), solution, None, axes).linear_terms
    coef, bias = terms
    if not is_svd and k > 2:
        # These give the textbook's uncentred discriminants. Far from the origin, the term that
        # all classes share would round their differences away.
        shared_weights = solver.whitener.solve(solution.centre[None])[0] / solution.temperature
        shared_term = shared_weights @ solution.centre / 2
        coef, bias = coef + shared_weights, bias + shared_term
        terms = (coef, bias) if shared_term < _LARGEST_SHARED_TERM[dtype] else terms
        dtype = np.float64
    found["coef_"] = coef.astype(dtype)
    found["intercept_"] = (bias - coef @ problem.centre).astype(dtype)
    found["_unrounded"] = LinearScorers(found["coef_"], found["intercept_"], solution, axes, terms)
    if not is_svd or estimator.store_covariance:
        require_matrices(1, d, 3)
        found["covariance_"] = symmetric(moments.within.matrices(1, n_threads)[0])
        found["covariance_"] /= moments.n_rows
    if estimator.solver == "eigen":
        found["_deferred"] = _eigenvectors(solver, estimate, width)
    return found | {"_max_components": width, "_n_features_out": width}


def fitted_attributes(estimate: PooledEstimate, estimator: Any, dtype: Any) -> dict[str, Any]:
    """What a fit sets on the estimator, but for its labels."""
    work = blas_work(estimate.weighted)
    return with_blas(lambda: _attributes(estimate, estimator, dtype), work, DEFAULT_THREADS)
