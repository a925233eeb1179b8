"""The pictures, judged by the geometry and the text that they hold."""

import importlib
import io
import sys
from functools import partial

import dask.array as da
import dask.dataframe as dd
import datasets
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse

from lda_fast import LDA, QDA, NotFittedError, PairwiseLDA, plot

PICTURES = [plot.boundaries, plot.direction, plot.projection]


@pytest.fixture(autouse=True)
def no_windows(monkeypatch):
    pyplot.switch_backend("agg")
    pyplot.close("all")  # the examples in docstrings leave theirs open
    monkeypatch.setattr(pyplot, "show", lambda: pytest.fail("show was called"))
    yield
    pyplot.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def in_order(points):
    return np.asarray(points)[np.argsort(points[:, 0])]


def assert_same_points(collection, points):
    assert_allclose(in_order(collection.get_offsets()), in_order(points))


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize("k", [2, 3, 26])
def test_it_draws_on_the_given_axes_alone(picture, k):
    X, y = datasets.clouds(200, 2, k)
    ax = Figure().subplots()
    assert picture(LDA().fit(X, y), X, y, ax=ax) is ax
    assert legend(ax)[:k] == [str(label) for label in range(k)]
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize(("k", "n_components"), [(2, None), (9, None), (9, 1)])
def test_names_stay_text(picture, k, n_components):
    X, y = datasets.clouds(90, 2, k)
    labels = np.array(["_hidden", *(rf"$\nonsense{code}$" for code in range(k - 1))])
    X = pd.DataFrame(X, columns=[r"$\cost$", "$1 to $2_"])
    ax = picture(LDA(n_components).fit(X, labels[y]), X, labels[y])
    ax.figure.savefig(io.BytesIO(), format="svg")  # which parses any mathematics
    shown = legend(ax) if ax.get_legend() else [tick.get_text() for tick in ax.get_yticklabels()]
    assert set(labels) <= set(shown)
    if picture is not plot.projection:
        assert [ax.get_xlabel(), ax.get_ylabel()] == list(X.columns)


@pytest.mark.parametrize("costs", [None, [[0, 1, 9], [1, 0, 1], [1, 3, 0]]])
def test_regions_are_where_the_model_predicts(model_class, costs):
    X, y = datasets.iris()
    X = X[:, :2]
    model = model_class(costs=costs).fit(X, y)
    ax = plot.boundaries(model, X, y)
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    probes = np.random.default_rng(0).uniform(low, high, (500, 2))
    for label, patch in zip(model.classes_, ax.patches, strict=True):
        assert (patch.get_path().contains_points(probes) == (model.predict(probes) == label)).all()


@pytest.mark.parametrize("linear_class", [LDA, PairwiseLDA])
def test_the_outline_is_the_boundary_and_no_staircase(linear_class):
    X, y = datasets.clouds(60, 2, 2)
    model = linear_class().fit(X, y)
    ax = plot.boundaries(model, X, y)
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    vertices = ax.patches[0].get_path().vertices
    visible = vertices[((vertices > low) & (vertices < high)).all(axis=1)]
    weights, constant = model.boundary(0, 1)
    assert len(visible) > 100
    assert_allclose(visible @ weights + constant, 0, atol=1e-5)


def test_test_points_are_hollow_and_posteriors_are_of_the_own_class(model_class):
    X, y = datasets.clouds(40, 2, 3)
    model = model_class().fit(X[:25], y[:25])
    names = {"class_names": {1: "one"}, "feature_names": ["a", "b"]}
    ax = plot.boundaries(model, X[:25], y[:25], X[25:], y[25:], posteriors=True, **names)
    assert_same_points(ax.collections[0], X[:25])
    assert_same_points(ax.collections[1], X[25:])
    assert not len(ax.collections[1].get_facecolors())
    assert legend(ax) == ["0", "one", "2", "training", "test"]
    own = model.predict_proba(X)[np.arange(40), y]
    expected = {tuple(row): f"{posterior:.2f}" for row, posterior in zip(X, own, strict=True)}
    assert {text.xy: text.get_text() for text in ax.texts} == expected


def test_a_model_from_weights_has_boundaries():
    model = LDA.from_weights([1, -1], 0, ["no", "yes"])
    assert len(plot.boundaries(model, [[0, 1], [1, 0]], ["no", "yes"]).patches) == 2


def test_feet_are_the_reconstructed_rows():
    X, y = datasets.clouds(40, 2, 3)
    model = LDA(1).fit(X, y)
    ax = plot.direction(model, X, y)
    assert_same_points(ax.collections[-1], model.reconstruct(model.transform(X)))
    assert ax.get_aspect() == 1


@pytest.mark.parametrize("units", [(1, 400), (1e8, 1e-9)])
def test_unlike_units_fill_the_page_and_feet_keep_their_scores(units):
    X, y = datasets.clouds(60, 2, 3)
    X = X * units
    model = LDA(1).fit(X, y)
    ax = plot.direction(model, X, y)
    ax.figure.draw_without_rendering()
    assert (np.ptp(ax.transData.transform(X), axis=0) > 0.3 * ax.bbox.size).all()
    rows, feet = np.array(ax.collections[0].get_segments()).transpose(1, 0, 2)
    assert_allclose(model.transform(feet), model.transform(rows), atol=1e-9)
    drops = ax.transData.transform(feet) - ax.transData.transform(rows)
    line = np.subtract(*ax.transData.transform([ax.texts[0].xy, ax.texts[0].xyann]))
    assert_allclose(drops @ line / np.hypot(*drops.T) / np.hypot(*line), 0, atol=0.01)
    assert "standardised" in legend(ax)[-2]


def test_quadratic_regions_are_curved_and_may_have_holes():
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 2)) * (1 + 3 * y[:, None])
    model = QDA().fit(X, y)
    ax = plot.boundaries(model, X, y)
    assert_allclose(model.decision_function(ax.patches[0].get_path().vertices), 0, atol=1e-3)
    ax.collections[0].remove()
    ax.figure.canvas.draw()
    column, row = ax.transData.transform((0, 0)).astype(int)
    colour = np.asarray(ax.figure.canvas.buffer_rgba())[-row, column, :3] / 255
    *own, alpha = ax.patches[0].get_facecolor()
    assert_allclose(colour, 1 - alpha + alpha * np.array(own), atol=0.01)


@pytest.mark.parametrize("between", [(0, 2), (2, 0)])
def test_a_quadratic_margin_is_zero_where_the_prediction_changes(between):
    X, y = datasets.clouds(300, 4, 3)
    X, y = X[y != 1], y[y != 1]
    model = QDA(costs=[[0, 1], [5, 0]]).fit(X, y)
    counts, edges, _ = plot.projection(model, X, y, between=between).patches[0].get_data()
    assert counts[edges[1:] <= 0].sum() == (model.predict(X[y == 0]) == between[0]).sum()


def test_any_two_axes_or_one():
    X, y = datasets.clouds(100, 5, 5)
    model = LDA().fit(X, y)
    ax = plot.projection(model, X, y, axes=(4, 2))
    assert_same_points(ax.collections[0], model.transform(X)[:, [3, 1]])
    assert ax.get_xlabel().startswith(f"LD4 ({model.explained_variance_ratio_[3]:.1%}")
    assert ax.get_ylabel().startswith("LD2")
    counts, edges, _ = plot.projection(model, X, y, axes=3).patches[0].get_data()
    assert (counts == np.histogram(model.transform(X[y == 0])[:, 2], edges)[0]).all()


@pytest.mark.parametrize(("ellipses", "share"), [(True, 0.95), (0.5, 0.5)])
def test_an_ellipse_holds_its_share_of_a_gaussian_class(ellipses, share):
    X, y = datasets.clouds(30000, 4, 4)
    model = LDA().fit(X, y)
    kept = (y != 3) | (np.cumsum(y == 3) < 3)
    ax = plot.projection(model, X[kept], y[kept], axes=(3, 1), ellipses=ellipses)
    assert len(ax.patches) == 3
    for label, patch in enumerate(ax.patches):
        points = model.transform(X[y == label])[:, [2, 0]]
        radii = np.hypot(*patch.get_patch_transform().inverted().transform(points).T)
        assert np.mean(radii < 1) == pytest.approx(share, abs=0.015)


@pytest.mark.parametrize("holder", [np.array, sparse.csr_array, da.from_array])
def test_arrows_are_the_longest_structure_correlations(holder):
    X, y = datasets.clouds(200, 6, 4)
    X = np.c_[X * [1e-6, 1, 1, 1, 1, 1e6] + [0, 1e6, 0, 0, 0, 0], np.full(200, 0.1)]
    model, names = LDA().fit(X, y), [rf"$\nonsense{column}$" for column in range(7)]
    structure = model.summary().structure_correlations[:6, [0, 2]]
    longest = np.argsort(-np.hypot(*structure.T))
    for arrows, count in (4, 4), (True, 6):
        ax = plot.projection(model, holder(X), y, axes=(1, 3), arrows=arrows, feature_names=names)
        ax.figure.savefig(io.BytesIO(), format="svg")  # which parses any mathematics
        assert [text.get_text() for text in ax.texts[count:]] == [names[i] for i in longest[:count]]
        steps = np.array([np.subtract(arrow.xy, arrow.xyann) for arrow in ax.texts[:count]])
        stretches = steps / structure[longest[:count]]
        assert_allclose(stretches, abs(stretches[0, 0]), rtol=1e-6)


def test_long_names_of_arrows_stay_in_the_picture():
    X, y = datasets.clouds(200, 6, 3)
    names = [f"the long name of feature number {column}" for column in range(6)]
    ax = plot.projection(LDA().fit(X, y), X, y, arrows=True, feature_names=names)
    ax.figure.draw_without_rendering()
    for text in ax.texts[6:]:
        box = text.get_window_extent()
        assert ax.bbox.x0 <= box.x0 < box.x1 <= ax.bbox.x1


@pytest.mark.parametrize("picture", PICTURES)
def test_a_shuffled_dask_frame_keeps_its_labels(picture):
    X, y = datasets.clouds(60, 2, 3, separation=30)
    frame = dd.from_pandas(pd.DataFrame(X, columns=["a", "b"]).assign(y=y), 3).shuffle("a")
    model = LDA().fit(X, y)
    drawn = [picture(model, *rows) for rows in [(X, y), (frame[["a", "b"]], frame["y"])]]
    points = [ax.collections[-1] for ax in drawn]
    plain, lazy = (
        np.c_[each.get_offsets(), [len(path) for path in each.get_paths()]] for each in points
    )
    assert_allclose(in_order(lazy), in_order(plain))


@pytest.mark.parametrize("linear_class", [LDA, PairwiseLDA])
def test_a_pair_has_its_own_direction(linear_class):
    X, y = datasets.clouds(60, 2, 3)
    model = linear_class().fit(X, y)
    ax = plot.direction(model, X, y, between=(2, 0))
    arrow, weights = np.subtract(ax.texts[0].xy, ax.texts[0].xyann), model.boundary(0, 2)[0]
    assert_allclose(arrow / np.hypot(*arrow), weights / np.hypot(*weights))
    assert_same_points(ax.collections[1], X[y != 1])


@pytest.mark.parametrize("picture", [*PICTURES, partial(plot.projection, axes=1)])
def test_a_second_picture_adds_to_the_legend(picture):
    X, y = datasets.clouds(90, 2, 4)
    model, labels = LDA().fit(X[y < 3], y[y < 3]), np.where(y < 3, y, 7)
    ax = picture(model, X, labels)
    whole = legend(ax)
    assert whole[:4] == ["0", "1", "2", "7"]
    assert legend(picture(model, X[y == 1], y[y == 1], ax=ax)) == whole
    picture(model, X[y == 1], y[y == 1], ax=ax, class_names={1: "_new"})
    assert legend(ax) == [*whole[:4], "_new", *whole[4:]]


def test_a_legend_keeps_its_title_and_its_keys_and_the_users_own_entries():
    X, y = datasets.clouds(90, 3, 3)
    model, ax = LDA().fit(X, y), Figure().subplots()
    ax.legend(ax.plot([0, 1], label="mine", color="red"), ["mine"])
    plot.projection(model, X, ellipses=True, ax=ax)
    plot.projection(model, X[:5], y[:5], ax=ax)
    assert legend(ax) == ["mine", "0", "1", "2", "95% ellipse"]
    assert ax.get_legend().legend_handles[0].get_color() == "red"
    assert ax.get_legend().get_title().get_text() == "predicted"


def test_projection_takes_new_labels_or_none():
    X, y = datasets.clouds(100, 5, 4)
    model = LDA().fit(X[y < 3], y[y < 3])
    ax = plot.projection(model, X, y, class_names=["a", "b", "c"])
    assert_same_points(ax.collections[0], model.transform(X)[:, :2])
    assert legend(ax) == ["a", "b", "c", "3"]
    assert plot.projection(model, X).get_legend().get_title().get_text() == "predicted"


def test_one_axis_gives_histograms_of_every_row(model_class):
    X, y = datasets.clouds(20000, 3, 2)
    ax = plot.projection(model_class().fit(X, y), X, y)
    assert [patch.get_data().values.sum() for patch in ax.patches] == np.bincount(y).tolist()


def test_no_bar_straddles_a_pairs_boundary():
    X, y = datasets.clouds(300, 4, 3)
    model = PairwiseLDA().fit(X, y)
    counts, edges, _ = plot.projection(model, X, y, between=(0, 2)).patches[0].get_data()
    assert counts[edges[1:] <= 0].sum() == (model.margins(X[y == 0])[:, 1] > 0).sum()


def test_rows_that_all_coincide_still_have_a_histogram():
    X, y = np.ones((4, 2)), [0, 1, 1, 1]
    assert len(plot.projection(LDA().fit(X, y), X, y).patches) == 2


def test_a_million_rows_are_sampled_and_a_rare_class_stays():
    y = np.arange(10**6) % 2
    y[:10] = 2
    X = np.random.default_rng(0).random((10**6, 2), np.float32) + 9 * np.eye(3, 2)[y]
    ax = plot.projection(LDA().fit(X, y), X, y)
    colours = ax.collections[0].get_facecolors()
    assert len(colours) < 6000
    assert np.unique(colours, axis=0, return_counts=True)[1].min() == 10
    assert "1,000,000 rows" in ax.get_legend().get_title().get_text()


X, y = datasets.clouds(30, 2, 3)
REFUSALS = {
    "model has 4": lambda _: plot.boundaries(LDA().fit(*datasets.iris()), *datasets.iris()),
    "between=": lambda _: plot.projection(PairwiseLDA().fit(X, y), X, y),
    "QDA has no axes.*between=": lambda _: plot.projection(QDA().fit(X, y), X, y),
    "curves.*Draw its boundaries": lambda _: plot.direction(QDA().fit(X, y), X, y, between=(0, 1)),
    r"\(0, 1\).*from 1 to 2": lambda model: plot.projection(model, X, y, axes=(0, 1)),
    r"\(2, 2\).*different": lambda model: plot.projection(model, X, y, axes=(2, 2)),
    "from 1 to 1": lambda _: plot.projection(LDA(1).fit(X, y), X, y, axes=(1, 2)),
    "margin has no axes": lambda model: plot.projection(model, X, y, axes=1, between=(0, 1)),
    "need two axes": lambda model: plot.projection(model, X, y, axes=1, arrows=True),
    "ellipses is 95": lambda model: plot.projection(model, X, y, ellipses=95),
    "arrows is 'all'": lambda model: plot.projection(model, X, y, arrows="all"),
    "between is 1,": lambda model: plot.projection(model, X, y, between=1),
    "two different classes": lambda model: plot.direction(model, X, y, between=(0, 7)),
    "no row of either": lambda model: plot.direction(model, X, 0 * y, between=(1, 2)),
    "go together": lambda model: plot.boundaries(model, X, y, X),
    "Give 3 names": lambda model: plot.projection(model, X, y, class_names=["a"]),
    "Give 2 names": lambda model: plot.direction(model, X, y, feature_names="ab"),
    "no posterior": lambda model: plot.boundaries(model, X, y + 1, posteriors=True),
    "one label for each row": lambda model: plot.projection(model, X, y[1:]),
    "NaN": lambda model: plot.boundaries(model, X * np.nan, y),
    "no rows": lambda model: plot.projection(model, X[:0], y[:0]),
    "no direction": lambda _: plot.direction(LDA().fit(0 * X, y), X, y),
    "prior of 0": lambda _: plot.projection(LDA(priors=[0, 1, 1]).fit(X, y), X, between=(0, 1)),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_its_cause_and_leaves_no_figure(message):
    with pytest.raises(ValueError, match=message):
        REFUSALS[message](LDA().fit(X, y))
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("picture", PICTURES)
def test_an_unfitted_model_is_refused(picture):
    with pytest.raises(NotFittedError):
        picture(LDA(), X, y)


def test_missing_matplotlib_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "lda_fast.plot")
    with pytest.raises(ImportError, match="`plot` extra"):
        importlib.import_module("lda_fast.plot")
