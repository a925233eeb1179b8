"""LDA's report: the axes, their tests and each feature's own test, and how they are printed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lda_fast._common import Floats, Indices, quietly
from lda_fast._core.problem import Problem, System
from lda_fast._input import Names
from lda_fast._models.lda.projection import Projection, project
from lda_fast._models.lda.solver import LinearSolver
from lda_fast._report.pooled_rows import NEGLIGIBLE, PooledRows
from lda_fast._report.report import MOST_COLUMNS, MOST_ROWS, Report, shown_classes
from lda_fast._report.text import Block, Shown, TextTable, p_value_column


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary(Report):
    """What ``LDA.summary()`` returns. Print it, show it in a notebook, or read its attributes.

    Printing shows every feature where there are up to 50, and otherwise the strongest; the
    attributes are whole. They cover all r axes, whatever ``n_components`` is: one fewer than the
    classes with rows, or the independent features if those are fewer. The axes and the tests
    weight classes by their counts, whatever the priors.

    Attributes
    ----------
    classes, counts, priors : ndarray of shape (k,)
        The labels, each one's total weight, and its prior.
    means : ndarray of shape (k, d)
    feature_names : tuple of d str
        The frame's column names, or "x0", "x1" and so on.
    shrinkage, temperature : float
        Those that were used. The temperature changes none of the axes or tests.
    transform_differs : bool
        Whether the priors differ from the classes' shares of the rows. ``transform`` follows the
        priors, and then gives other scores than these axes do.
    feature_wilks_lambda, feature_f, feature_p_values : ndarray of shape (d,)
        Each feature's own test that the class means are equal, which is a one-way analysis of
        variance. Shrinkage and priors do not change it. NaN for a constant feature.
    feature_degrees_of_freedom : (int, float)
        Those of ``feature_f``: between classes, and within them.
    eigenvalues, shares, canonical_correlations : ndarray of shape (r,)
        Each axis's eigenvalue of W^-1 B, that as a share of their sum, and the correlation
        between the axis and the classes.
    wilks_lambda, chi_square, degrees_of_freedom, p_values : ndarray of shape (r,), or None
        Bartlett's test that the class means differ on no axis from this one on. None where it does
        not apply.
    why_no_tests : str or None
        Why Bartlett's test does not apply.
    raw_coefficients : ndarray of shape (d, r)
    constants : ndarray of shape (r,)
        The axes in the features' own units: ``X @ raw_coefficients + constants`` are the scores.
    centroids : ndarray of shape (k, r)
        Each class's mean score; NaN for a class without rows.
    standardised_coefficients : ndarray of shape (d, r)
        The axes' weights on features of unit within-class deviation.
    structure_correlations : ndarray of shape (d, r)
        Each feature's within-class correlation with each axis; NaN if either has no such spread.
    constant_features : tuple of str
        Those that never vary. The model and the tests ignore them.
    separating_features : tuple of str
        Those that vary between classes and not within any.
    redundant_features, jointly_separating_features : tuple of str, or None
        Those that are linear combinations of earlier ones; and those in a combination that varies
        between classes and not within any. None where rows are too few to tell.
    confusion : ndarray of shape (m, k), or None
        From ``summary(X, y)``: the weight of the rows with each true label (down) and each
        prediction (across, in the order of ``classes``).
    confusion_labels : ndarray of shape (m,), or None
        The true labels: ``classes``, then any others that ``y`` has.
    accuracy : float or None
        The share of those rows that are predicted rightly.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import LDA
    >>> X, y = load_iris(return_X_y=True)
    >>> summary = LDA().fit(X, y).summary(X, y)
    >>> summary.feature_f.round(1).tolist()
    [119.3, 49.2, 1180.2, 960.0]
    >>> summary.confusion.tolist()
    [[50.0, 0.0, 0.0], [0.0, 48.0, 2.0], [0.0, 1.0, 49.0]]
    """

    __module__ = "lda_fast"

    eigenvalues: Floats
    shares: Floats
    canonical_correlations: Floats
    standardised_coefficients: Floats
    structure_correlations: Floats
    transform_differs: bool | None = None
    wilks_lambda: Floats | None = None
    chi_square: Floats | None = None
    degrees_of_freedom: Indices | None = None
    p_values: Floats | None = None
    # These are None only in a pickle of version 0.1.0.
    raw_coefficients: Floats | None = None
    constants: Floats | None = None
    centroids: Floats | None = None
    feature_wilks_lambda: Floats | None = None
    feature_f: Floats | None = None
    feature_p_values: Floats | None = None
    feature_degrees_of_freedom: tuple[int, float] | None = None

    def _blocks(self) -> Iterator[Block]:
        coefficients = self.standardised_coefficients
        strength = np.einsum("dr,dr,r->d", coefficients, coefficients, self.shares)
        yield self._heading("Linear")
        yield self._class_table(strength)
        yield from self._feature_table()
        if len(self.eigenvalues):
            yield self._axis_table()
        yield from self._test_notes()
        if len(self.eigenvalues):
            yield from self._axis_figures(strength)

    def _axes(self, most: int) -> Shown:
        names = [f"LD{axis + 1}" for axis in range(len(self.eigenvalues))]
        return Shown.largest("axis", names, None, most, "first {} axes")

    def _feature_table(self) -> Iterator[TextTable]:
        f, wilks, p_values = self.feature_f, self.feature_wilks_lambda, self.feature_p_values
        if f is None or wilks is None or p_values is None or not self.feature_degrees_of_freedom:
            return
        rows, (between, within) = self._features(f), self.feature_degrees_of_freedom
        freedom = f"{between:,} and {round(within, 2):,.12g} degrees of freedom"
        columns = [rows.column("Wilks' lambda", wilks, ".4g"), rows.column("F", f, ".6g")]
        columns.append(p_value_column(p_values[rows.places]))
        yield rows.table(f"Tests of equal class means, on {freedom}", columns)

    def _axis_table(self) -> TextTable:
        rows = self._axes(MOST_ROWS)
        figures = [
            ("eigenvalue", self.eigenvalues, ".6g"),
            ("share", self.shares, ".2%"),
            ("canonical r", self.canonical_correlations, ".4f"),
            ("Wilks' lambda", self.wilks_lambda, ".4g"),
            ("chi-square", self.chi_square, ".2f"),
            ("df", self.degrees_of_freedom, "d"),
        ]
        columns = [
            rows.column(heading, values, form)
            for heading, values, form in figures
            if values is not None
        ]
        if self.p_values is not None:
            columns.append(p_value_column(self.p_values[rows.places]))
        return rows.table("Axes", columns)

    def _test_notes(self) -> Iterator[str]:
        if self.transform_differs:
            yield (
                "This report weights classes by their counts. The model's transform weights them "
                "by their priors, so its scores differ from these."
            )
        elif self.transform_differs is None and not np.allclose(
            self.priors, self.counts / self.counts.sum()
        ):  # from a pickle of version 0.2.0 or earlier
            yield (
                "The axes weight classes by their priors. Call summary() again to go by their "
                "counts."
            )
        if self.why_no_tests:
            yield f"Wilks' lambda and Bartlett's test do not apply: {self.why_no_tests}."
        else:
            yield from self._counted_features()
        if not self.shrinkage:
            return
        separated = self.separating_features or self.jointly_separating_features
        if self.redundant_features is None:
            remedy = "use fewer features or more rows, and fit"
        else:
            remedy = "drop the features that separate classes, and fit" if separated else "fit"
        yield (
            "Shrinkage changes the axes. For the textbook's figures and tests, as R and SPSS give "
            f"them, {remedy} LDA(shrinkage=None)."
        )

    def _axis_figures(self, strength: Floats) -> Iterator[TextTable]:
        axes = self._axes(MOST_ROWS if self._has_few_features() else MOST_COLUMNS)

        def table(title: str, rows: Shown, values: Floats, form: str = "z.4f") -> TextTable:
            return rows.table(title, rows.columns(axes, values, form), axes)

        rows = self._features(strength)
        if self.raw_coefficients is not None and self.constants is not None:
            values = np.vstack([self.raw_coefficients, self.constants])
            yield table("Raw coefficients", rows.and_last("(constant)"), values, "z#.6g")
        standardised, correlations = self.standardised_coefficients, self.structure_correlations
        yield table("Standardised coefficients", rows, standardised)
        rows = self._features(np.nansum(correlations**2 * self.shares, axis=1))
        yield table("Structure correlations", rows, correlations)
        if self.centroids is not None:
            rows = shown_classes(self.classes, self.counts)
            yield table("Class centroids", rows, self.centroids)


def _structure(system: System, scalings: Floats) -> Floats:
    """Within-class correlations of axes (rows) with features (columns), without shrinkage."""
    scale = system.units.scale
    axes = scalings * (scale > 0)
    covariances = system.scatter.times(axes) / system.divisor
    variances = np.einsum("rd,rd->r", covariances, axes)
    deviations = np.sqrt(np.where(variances > NEGLIGIBLE, variances, np.nan))
    return np.where(scale > 0, covariances * scale / deviations[:, None], np.nan)


def _bartlett(pooled: PooledRows, width: int) -> dict[str, Any]:
    from scipy.special import chdtrc

    assert pooled.dependence is not None
    problem, p, earlier = pooled.problem, len(pooled.independent), np.arange(width)
    eigenvalues = project(problem, pooled.dependence.whitener).eigenvalues[:width]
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
    """Call it within `Fitted.solving`."""
    problem, shrinkage = solver.problem, float(solver.whitener.shrinkage)
    pooled, whitening = PooledRows(problem, names, n_threads), problem.units.whitening
    if problem.settings.priors is not None:
        # Correlations are those of the rows, whatever share of each class is expected later.
        problem = Problem(problem.moments, problem.settings._replace(priors=None))
        projection = LinearSolver(problem, solver.whitener).projection(n_threads)
    width = min(problem.k - 1, len(pooled.independent))
    eigenvalues, stretch = projection.eigenvalues[:width], projection.stretch[:width]
    scalings = projection.axes[:width] * stretch[:, None]
    seen = problem.moments.counts[:, None] > 0
    why_no_tests = pooled.why_no_tests(shrinkage)
    return Summary(
        **pooled.shared_fields(),
        **_feature_tests(problem),
        **({} if why_no_tests else _bartlett(pooled, width)),
        why_no_tests=why_no_tests,
        shrinkage=shrinkage,
        transform_differs=not np.allclose(pooled.priors, problem.priors, rtol=1e-9, atol=0),
        eigenvalues=eigenvalues,
        shares=eigenvalues / (eigenvalues.sum() or 1),
        canonical_correlations=np.sqrt(eigenvalues / (1 + eigenvalues)),
        raw_coefficients=scalings.T,
        constants=-(scalings @ problem.centre),
        centroids=np.where(seen, projection.centres[:, :width] * stretch, np.nan),
        standardised_coefficients=(scalings / np.where(whitening, whitening, 1)).T,
        structure_correlations=_structure(pooled.within, scalings).T,
    )
