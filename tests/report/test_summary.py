"""summary(), against figures computed from the rows by other routes."""

import pickle
import tracemalloc
from pathlib import Path
from xml.etree import ElementTree

import datasets
import numpy as np
import pandas as pd
import pytest
from models import having
from numpy.testing import assert_allclose
from scipy import linalg, stats

from lda_fast import LDA, NotFittedError, Summary

TESTS = ("wilks_lambda", "chi_square", "degrees_of_freedom", "p_values")
UNIT_FREE = ("centroids", "feature_f", "feature_p_values")


def residuals(values, y):
    return values - pd.DataFrame(values).groupby(y).transform("mean").to_numpy()


def structure_of(model, X, y):
    def unit(values):
        return values / np.linalg.norm(values, axis=0)

    return unit(residuals(X, y)).T @ unit(residuals(model.transform(X), y))


def assert_no_tests(summary, reason):
    assert all(getattr(summary, name) is None for name in TESTS)
    assert reason in summary.why_no_tests
    for shown in str(summary), summary._repr_html_():
        assert "do not apply" in shown
        assert "nan" not in shown.replace("discriminant", "")


def test_iris_has_the_textbook_figures():
    summary = LDA().fit(*datasets.iris()).summary()
    assert isinstance(summary, Summary)
    assert_allclose(summary.eigenvalues, [32.191929, 0.285391], atol=5e-7, rtol=0)
    assert_allclose(summary.canonical_correlations, [0.984821, 0.471197], atol=5e-7, rtol=0)
    assert summary.wilks_lambda[0] == pytest.approx(0.0234386, abs=5e-8)
    assert_allclose(summary.chi_square, [546.12, 36.53], atol=5e-3, rtol=0)
    assert summary.degrees_of_freedom.tolist() == [8, 3]
    for shown in str(summary), summary._repr_html_():
        assert all(part in shown for part in ("546.12", "36.53", "99.12%", "No feature is"))


@pytest.mark.parametrize("covariance", ["pooled", "mle", "total"])
@pytest.mark.parametrize(("d", "k"), [(6, 4), (2, 5), (1, 2)])
def test_figures_match_the_rows(learn, covariance, d, k):
    X, y = datasets.clouds(300, d, k)
    model = learn(LDA(covariance=covariance), X, y)
    summary, within, centred = model.summary(), residuals(X, y), X - X.mean(axis=0)
    assert_allclose(summary.counts, np.bincount(y))
    assert_allclose(summary.priors, np.bincount(y) / 300)
    assert_allclose(summary.means, pd.DataFrame(X).groupby(y).mean())
    assert_allclose(summary.shares, model.explained_variance_ratio_)

    # Canonical correlations are the cosines between the features' span and the indicators'.
    indicators = np.eye(k)[y, 1:]
    spans = np.linalg.qr(centred)[0].T @ np.linalg.qr(indicators - indicators.mean(axis=0))[0]
    cosines = np.linalg.svd(spans, compute_uv=False)
    assert_allclose(summary.canonical_correlations, cosines)
    wilks = np.array([np.prod(1 - cosines[axis:] ** 2) for axis in range(len(cosines))])
    assert_allclose(summary.wilks_lambda, wilks)
    assert_allclose(wilks[0], np.linalg.det(within.T @ within) / np.linalg.det(centred.T @ centred))
    freedom = [(d - axis) * (k - 1 - axis) for axis in range(len(wilks))]
    assert_allclose(summary.p_values, stats.chi2.sf(-(299 - (d + k) / 2) * np.log(wilks), freedom))
    deviations = within.std(axis=0, ddof=k)
    assert_allclose(summary.standardised_coefficients, model.scalings_ * deviations[:, None])
    assert_allclose(summary.structure_correlations, structure_of(model, X, y))

    scores = X @ summary.raw_coefficients + summary.constants
    assert_allclose(scores, model.transform(X), atol=1e-10)
    assert_allclose(summary.centroids, pd.DataFrame(scores).groupby(y).mean())
    anova = stats.f_oneway(*(X[y == label] for label in range(k)))
    assert_allclose(summary.feature_f, anova.statistic)
    assert_allclose(summary.feature_p_values, anova.pvalue)
    assert_allclose(summary.feature_wilks_lambda, (within**2).sum(0) / (centred**2).sum(0))
    assert summary.feature_degrees_of_freedom == (k - 1, 300 - k)


def test_unequal_classes_have_the_figures_of_r():
    """From MASS::lda, anova and manova. R's axes point the other way."""
    X, y = (each[np.r_[:20, 50:135]] for each in datasets.iris())
    summary = LDA().fit(X, y).summary(X, y)
    first = [0.65772398412, 1.97183180886, -1.88107976830, -3.01952124690]
    second = [0.23563553954, -2.54013092574, 0.25931086055, -1.71932242582]
    signs = np.sign(summary.raw_coefficients[0])
    assert_allclose(summary.raw_coefficients * signs, np.c_[first, second])
    assert_allclose(summary.constants * signs, [2.1101123563, 7.3219395005])
    assert_allclose((summary.centroids * signs)[0], [8.87479035061, -0.3632208647])
    assert_allclose(summary.feature_f, [49.703693584, 30.381365407, 481.739424475, 426.188595936])
    assert_allclose(summary.wilks_lambda[0], 0.035008943363)
    assert summary.confusion.tolist() == [[20, 0, 0], [0, 49, 1], [0, 1, 34]]


def test_every_figure_of_a_small_study_is_shown():
    summary = LDA().fit(*datasets.clouds(400, 30, 8)).summary()
    figures = {
        ".6g": [*summary.means.flat, *summary.feature_f],
        "#.6g": [*summary.raw_coefficients.flat, *summary.constants],
        "z.4f": np.r_[summary.standardised_coefficients, summary.centroids].flat,
    }
    expected = {format(value, form) for form, values in figures.items() for value in values}
    cells = ElementTree.fromstring(summary._repr_html_()).itertext()
    assert expected <= set(str(summary).split()) & set(cells)
    assert max(map(len, str(summary).splitlines())) <= 88


def test_units_offsets_and_the_width_of_transform_change_nothing():
    X, y = datasets.iris()
    plain = LDA().fit(X, y).summary()
    other = LDA(1, rank=1).fit((X + 100) * [1e-8, 1, 1e3, 1e8], y).summary()
    for name in (*TESTS, "standardised_coefficients", "structure_correlations", *UNIT_FREE):
        assert_allclose(getattr(other, name), getattr(plain, name))


def test_weights_count_as_rows():
    X, y = datasets.iris()
    weights = np.arange(150) % 4
    weighted = LDA().fit(X, y, weights).summary()
    repeated = LDA().fit(X.repeat(weights, axis=0), y.repeat(weights)).summary()
    assert_allclose(weighted.chi_square, repeated.chi_square)
    assert_allclose(weighted.structure_correlations, repeated.structure_correlations)
    assert_allclose(weighted.feature_p_values, repeated.feature_p_values)
    shares = LDA().fit(X, y, np.full(150, 1 / 150)).summary()
    assert_allclose(shares.chi_square, LDA().fit(X, y).summary().chi_square)
    assert_allclose(shares.feature_f, LDA().fit(X, y).summary().feature_f)


@pytest.mark.parametrize("priors", ["uniform", [0.7, 0.1, 0.1, 0.1], [0, 1, 0, 1], [0, 0, 1, 0]])
@pytest.mark.parametrize("covariance", ["pooled", "total"])
def test_the_canonical_analysis_is_that_of_the_rows_whatever_the_priors(priors, covariance):
    X, y = datasets.clouds(200, 5, 4)
    summary = LDA(priors=priors, covariance=covariance).fit(X, y).summary()
    within, centred = residuals(X, y), X - X.mean(axis=0)
    ratios, axes = linalg.eigh(centred.T @ centred, within.T @ within)
    eigenvalues, axes = ratios[:1:-1] - 1, axes[:, :1:-1] * (200 - 4) ** 0.5
    axes *= np.sign((X[y == 3].mean(axis=0) - X[y == 0].mean(axis=0)) @ axes)
    scores = centred @ axes
    assert_allclose(summary.eigenvalues, eigenvalues)
    assert_allclose(summary.shares, eigenvalues / eigenvalues.sum())
    assert_allclose(
        summary.canonical_correlations**2, 1 - residuals(scores, y).var(0) / scores.var(0)
    )
    assert_allclose(summary.wilks_lambda[0], 1 / ratios.prod())
    assert_allclose(summary.raw_coefficients, axes)
    assert_allclose(summary.constants, -X.mean(axis=0) @ axes)
    assert_allclose(summary.centroids, pd.DataFrame(scores).groupby(y).mean())
    assert_allclose(summary.standardised_coefficients, axes * within.std(0, ddof=4)[:, None])
    assert_allclose(
        summary.structure_correlations, np.corrcoef(within.T, (within @ axes).T)[:5, 5:]
    )


@pytest.mark.parametrize("shrinkage", [None, 0.3])
@pytest.mark.parametrize(("priors", "differs"), [("uniform", False), ([0.7, 0.2, 0.1], True)])
def test_it_says_whether_transform_gives_other_scores(shrinkage, priors, differs):
    X, y = datasets.iris()
    model = LDA(priors=priors, shrinkage=shrinkage).fit(X, y)
    summary = model.summary()
    scores = X @ summary.raw_coefficients + summary.constants
    assert_allclose(scores, LDA(shrinkage=shrinkage).fit(X, y).transform(X))
    assert np.allclose(scores, model.transform(X)) != differs
    assert ("transform" in str(summary)) == summary.transform_differs == differs


def test_constant_features_and_unseen_classes_are_left_out_of_the_tests():
    X, y = datasets.iris()
    summary = LDA().partial_fit(np.c_[X, np.full(150, 0.1)], y, classes=range(5)).summary()
    assert summary.constant_features == ("x4",)
    assert summary.degrees_of_freedom.tolist() == [8, 3]
    assert_allclose(summary.chi_square, LDA().fit(X, y).summary().chi_square)
    assert not summary.standardised_coefficients[4].any()
    assert np.isnan(summary.structure_correlations[4]).all()
    assert np.isnan([summary.feature_f[4], *summary.centroids[3:].flat]).all()
    assert_allclose(summary.feature_p_values[:4], LDA().fit(X, y).summary().feature_p_values)
    assert "ignored: x4." in str(summary)


def test_nothing_varies():
    assert_no_tests(LDA().fit(np.ones((4, 2)), [0, 1, 1, 1]).summary(), "no feature varies")


def test_a_shrunk_fit_has_no_tests():
    X, y = datasets.iris()
    model = LDA(shrinkage=0.25).fit(X, y)
    assert_no_tests(summary := model.summary(), "shrunk")
    assert summary.shrinkage == 0.25
    assert "shrinkage 0.25" in str(summary)
    assert "them, fit LDA(shrinkage=None)" in summary._repr_html_()
    assert "shrinkage=None" not in str(LDA().fit(X, y).summary())
    assert_allclose(summary.feature_f, LDA().fit(X, y).summary().feature_f)
    assert_allclose(summary.structure_correlations, structure_of(model, X, y))


@pytest.mark.parametrize("covariance", ["pooled", "total"])
@pytest.mark.parametrize("shrinkage", [None, "oas"])
def test_redundant_features_are_named(covariance, shrinkage):
    X, y = datasets.iris()
    rounded_sum = (X[:, 0] + X[:, 1]).astype(np.float32)
    X = np.c_[X[:, 2], X, rounded_sum, np.eye(3)[np.arange(150) % 3]]
    summary = LDA(shrinkage=shrinkage, covariance=covariance).fit(X, y).summary()
    assert summary.redundant_features == ("x3", "x5", "x8")
    assert summary.separating_features == summary.jointly_separating_features == ()
    if shrinkage:
        assert_no_tests(summary, "shrunk")
    else:
        fewer = LDA().fit(np.delete(X, [3, 5, 8], axis=1), y).summary()
        for name in TESTS:
            assert_allclose(getattr(summary, name), getattr(fewer, name), rtol=1e-4)
        assert "counts 6 in all" in str(summary)


@pytest.mark.parametrize("k", [2, 5])
def test_a_full_set_of_dummies_is_the_contingency_table(learn, k):
    generator = np.random.default_rng(0)
    y = generator.integers(k, size=400)
    level = (y * (generator.random(400) < 0.2) + generator.integers(2, size=400)) % 3
    summary = learn(LDA(), np.eye(3)[level], y).summary()
    pearson = stats.chi2_contingency(pd.crosstab(level, y), correction=False)
    assert summary.degrees_of_freedom[0] == pearson.dof
    assert 400 * (summary.canonical_correlations**2).sum() == pytest.approx(pearson.statistic)
    assert_allclose(summary.p_values, LDA().fit(np.eye(3)[level, 1:], y).summary().p_values)


@pytest.mark.parametrize("k", [2, 26])
@pytest.mark.parametrize("shrinkage", [None, "oas"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_column_that_equals_the_label_is_named(learn, k, shrinkage, dtype):
    y = np.arange(520) % k
    X = np.c_[np.random.default_rng(0).normal(size=(520, 20)), y].astype(dtype)
    summary = learn(LDA(shrinkage=shrinkage), X, y).summary()
    assert summary.separating_features == ("x20",)
    assert summary.redundant_features == ()
    # In standardised units the axis has length 1, and the other features are mere noise.
    first_axis = summary.standardised_coefficients[:, 0]
    assert np.linalg.norm(first_axis) == pytest.approx(1, abs=1e-4)
    assert first_axis[20] > 0.999
    assert (summary.feature_f[20], summary.feature_p_values[20]) == (np.inf, 0)
    assert "perfectly: x20." in str(summary)
    assert_no_tests(summary, "separated perfectly")


def test_features_that_separate_only_together_are_not_called_redundant():
    X, y = datasets.iris()
    summary = LDA().fit(np.c_[X, X[:, 1] + y], y).summary()
    assert summary.jointly_separating_features == ("x1", "x4")
    assert summary.redundant_features == ()
    assert_no_tests(summary, "separated perfectly")


@pytest.mark.parametrize(("shrinkage", "reason"), [("oas", "shrunk"), (None, "too few rows")])
def test_wide_data_needs_no_square_matrix(shrinkage, reason):
    y = np.arange(30) % 3
    X = np.random.default_rng(0).normal(size=(30, 5000))
    X[:, 4321] += 20 * y
    model = LDA(shrinkage=shrinkage).fit(X, y)
    tracemalloc.start()
    summary = model.summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5000**2 / 10
    assert summary.redundant_features is None
    assert_no_tests(summary, reason)
    assert "x4321" in str(summary)
    assert "12 of 5,000" in str(summary)
    if shrinkage:
        assert "fewer features or more rows" in summary._repr_html_()
        assert_allclose(summary.structure_correlations, structure_of(model, X, y))
    else:
        assert np.isnan(summary.structure_correlations).all()


def test_a_factored_fit_of_few_varying_features_has_its_tests():
    X, y = datasets.clouds(60, 3, 3)
    summary = LDA().fit(np.c_[X, np.zeros((60, 500))], y).summary()
    assert_allclose(summary.p_values, LDA().fit(X, y).summary().p_values)
    assert "and 488 more" in summary._repr_html_()


def test_long_tables_are_cut_and_attributes_are_whole():
    summary = LDA().fit(*datasets.clouds(3000, 60, 100)).summary()
    assert summary.standardised_coefficients.shape == (60, 60)
    lines = str(summary).splitlines()
    assert len(lines) < 150
    assert max(map(len, lines)) <= 88
    assert "30 of 100 classes" in str(summary)


@pytest.mark.parametrize("model", having("summary"))
def test_names_stay_text(model):
    X, y = datasets.iris()
    names = ["<b>bold", "a & b", "two\nlines\x1b[0m", "long" * 100]
    frame = pd.DataFrame(X, columns=names).assign(**{"<i>": 0})
    labels = np.array(["<5", "5-9", "</td>"])[y]
    summary = model().fit(frame, labels).summary(frame, np.append(labels[1:], "<hr>"))
    assert summary.feature_names == (*names, "<i>")
    shown = "".join(ElementTree.fromstring(summary._repr_html_()).itertext())
    for text in shown, str(summary):
        assert all(part in text for part in ("<b>bold", "a & b", "</td>", "<i>", r"\nlines\x1b"))
        assert "<hr>" in text
        assert "long" * 10 not in text


@pytest.mark.parametrize("model", having("summary"))
def test_it_pickles_and_cannot_change_the_model(model):
    summary = model().fit(*datasets.iris()).summary(*datasets.iris())
    assert b"lda_fast." not in pickle.dumps(summary)
    assert str(pickle.loads(pickle.dumps(summary))) == str(summary)
    with pytest.raises(ValueError, match="read-only"):
        summary.counts[0] = 0


def test_a_pickle_of_version_0_1_0_shows_what_it_has():
    file = Path(datasets.__file__).parent / "saved" / "pickles_0_1_0" / "summary.pickle"
    summary = pickle.loads(file.read_bytes())
    assert summary.raw_coefficients is summary.feature_f is summary.confusion is None
    for shown in str(summary), summary._repr_html_():
        assert f"{summary.standardised_coefficients[0, 0]:.4f}" in shown
        assert "Raw coefficients" not in shown


def test_a_model_without_its_sums_says_so():
    with pytest.raises(NotFittedError, match="not fitted"):
        LDA().summary()
    with pytest.raises(NotFittedError, match="compact"):
        LDA.from_weights([1, 2], 0, [0, 1]).summary()
