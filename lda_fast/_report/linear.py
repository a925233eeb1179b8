"""The figures of LDA's report: the axes, their tests, and each feature's own test."""

from typing import Any

import numpy as np

from lda_fast._common import Floats, quietly
from lda_fast._input import Names
from lda_fast._report.study import NEGLIGIBLE, Study
from lda_fast._report.summary import Summary
from lda_fast._solvers.linear import LinearSolver
from lda_fast._solvers.problem import Problem
from lda_fast._solvers.projection import project
from lda_fast._solvers.solution import Projection
from lda_fast._solvers.system import System
from lda_fast._sums.products import symmetric


def _structure(system: System, scalings: Floats) -> Floats:
    """Within-class correlations of axes (rows) with features (columns), without shrinkage."""
    scale = system.units.scale
    axes = scalings * (scale > 0)
    if system.factor is not None:
        covariances = (axes @ system.factor.T) @ system.factor / system.divisor
    else:
        assert system.matrix is not None
        covariances = axes @ symmetric(system.matrix) / system.divisor
    variances = np.einsum("rd,rd->r", covariances, axes)
    deviations = np.sqrt(np.where(variances > NEGLIGIBLE, variances, np.nan))
    return np.where(scale > 0, covariances * scale / deviations[:, None], np.nan)


def _bartlett(study: Study, width: int) -> dict[str, Any]:
    from scipy.special import chdtrc

    assert study.dependence is not None
    problem, p, earlier = study.problem, len(study.independent), np.arange(width)
    eigenvalues = project(problem, study.dependence.whitener).eigenvalues[:width]
    minus_log_lambda = np.log1p(eigenvalues)[::-1].cumsum()[::-1]
    chi_square = (problem.n - 1 - (p + problem.k) / 2) * minus_log_lambda
    freedom = (p - earlier) * (problem.k - 1 - earlier)
    return {
        "wilks_lambda": np.exp(-minus_log_lambda),
        "chi_square": chi_square,
        "degrees_of_freedom": freedom,
        "p_values": chdtrc(freedom, chi_square),
    }


@quietly  # a separating feature's ratio is infinite, and a constant one's is not a number
def _feature_tests(problem: Problem) -> dict[str, Any]:
    from scipy.special import fdtrc

    spread, units = problem.moments.spread, problem.units
    ratios = (spread.between * (units.whitening > 0)) / (spread.within * (units.scale > 0))
    between, within = problem.k - 1, problem.n - problem.k
    f = ratios * (within / between)
    return {
        "feature_wilks_lambda": 1 / (1 + ratios),
        "feature_f": f,
        "feature_p_values": fdtrc(between, within, f),
        "feature_degrees_of_freedom": (between, within),
    }


def summarise(
    solver: LinearSolver, projection: Projection, names: Names, n_threads: int
) -> Summary:
    """Call it inside `solver.with_blas`."""
    problem, shrinkage = solver.problem, float(solver.whitener.shrinkage)
    study, whitening = Study(problem, names, n_threads), problem.units.whitening
    if problem.settings.priors is not None:
        # Correlations are those of the rows, whatever share of each class is expected later.
        problem = Problem(problem.moments, problem.settings._replace(priors=None))
        projection = LinearSolver(problem, solver.whitener).projection(n_threads)
    width = min(problem.k - 1, len(study.independent))
    eigenvalues, stretch = projection.eigenvalues[:width], projection.stretch[:width]
    scalings = projection.axes[:width] * stretch[:, None]
    seen = problem.moments.counts[:, None] > 0
    why_no_tests = study.why_no_tests(shrinkage)
    return Summary(
        **study.description(),
        **_feature_tests(problem),
        **({} if why_no_tests else _bartlett(study, width)),
        why_no_tests=why_no_tests,
        shrinkage=shrinkage,
        transform_differs=not np.allclose(study.priors, problem.priors, rtol=1e-9, atol=0),
        eigenvalues=eigenvalues,
        shares=eigenvalues / (eigenvalues.sum() or 1),
        canonical_correlations=np.sqrt(eigenvalues / (1 + eigenvalues)),
        raw_coefficients=scalings.T,
        constants=-(scalings @ problem.centre),
        centroids=np.where(seen, projection.centres[:, :width] * stretch, np.nan),
        standardised_coefficients=(scalings / np.where(whitening, whitening, 1)).T,
        structure_correlations=_structure(study.within, scalings).T,
    )
