"""The figures of a report, as users get them."""

from dataclasses import dataclass

import numpy as np

from lda_fast._common import Array, Floats, Indices, read_only


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report:
    """What the summaries of LDA and QDA have in common."""

    classes: Array
    counts: Floats
    priors: Floats
    means: Floats
    feature_names: tuple[str, ...]
    shrinkage: float
    constant_features: tuple[str, ...]
    separating_features: tuple[str, ...]
    redundant_features: tuple[str, ...] | None
    jointly_separating_features: tuple[str, ...] | None
    why_no_tests: str | None
    confusion: Floats | None = None
    confusion_labels: Array | None = None
    accuracy: float | None = None

    def __post_init__(self) -> None:
        # Some are the model's own arrays.
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                vars(self)[name] = read_only(value)

    def __repr__(self) -> str:
        from lda_fast._report import contents, text  # slow to import, and seldom needed

        return text.as_text(contents.blocks(self))

    def _repr_html_(self) -> str:
        from lda_fast._report import contents, text  # slow to import, and seldom needed

        return text.as_html(contents.blocks(self))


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
    shrinkage : float
        The amount that was used.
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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class QuadraticSummary(Report):
    """What ``QDA.summary()`` returns. Print it, show it in a notebook, or read its attributes.

    Attributes
    ----------
    classes, counts, priors, means, feature_names, shrinkage
        As in ``Summary``.
    pooling : ndarray of shape (k,)
        The pooling that was used for each class.
    box_m, chi_square, degrees_of_freedom, p_value : float, float, int, float; or None
        Box's test that all classes have one covariance. It takes each class's own covariance,
        without pooling or shrinkage. None where it does not apply. The chi-square is Box's
        approximation; the p-value comes from M's exact mean and variance, so it holds with few
        rows too.
    log_determinants : ndarray of shape (k,), or None
    pooled_log_determinant : float or None
        The natural logarithms of the determinants in that test; NaN for a class without rows.
        Constant and redundant features are left out.
    why_no_tests : str or None
        Why Box's test does not apply.
    constant_features, separating_features, redundant_features, jointly_separating_features
        As in ``Summary``.
    confusion, confusion_labels, accuracy
        As in ``Summary``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import QDA
    >>> summary = QDA().fit(*load_iris(return_X_y=True)).summary()
    >>> round(summary.box_m, 2), round(summary.chi_square, 2), summary.degrees_of_freedom
    (146.66, 140.94, 20)
    """

    __module__ = "lda_fast"

    pooling: Floats
    box_m: float | None = None
    chi_square: float | None = None
    degrees_of_freedom: int | None = None
    p_value: float | None = None
    log_determinants: Floats | None = None
    pooled_log_determinant: float | None = None
