"""tune: what it chooses, what it keeps, and what it says."""

import pickle
import signal

import datasets
import h5py
import numpy as np
import pandas as pd
import pytest
from agreement import assert_close, peak_bytes
from datasets import clouds
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, LeaveOneOut, ShuffleSplit

from lda_fast import LDA, QDA, PairwiseLDA, cross_val_predict, cross_validate, tune
from lda_fast._runtime import machine
from lda_fast._validation import race

X, Y = clouds(300, 6, 4)


def rings(n, seed=0):
    y = np.arange(n) % 3
    return np.random.default_rng(seed).normal(size=(n, 5)) * (1 + 2 * y[:, None]), y


def log_loss(probabilities, y):
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-15)).mean()


def tried(tuning):
    return [(repr(each.model), each.n_folds, str(each.score)) for each in tuning.trials]


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "accuracy", "loss"),
    [
        ("usps", 0.937, 0.3),
        ("satimage", 0.86, 0.45),
        ("shuttle", 0.967, 0.15),
        ("letter", 0.87, 0.5),
    ],
)
def test_real_data(name, accuracy, loss):
    X, y, X_test, y_test = datasets.load(name)
    model = tune(X, y).model
    assert model.score(X_test, y_test) >= accuracy
    assert log_loss(model.predict_proba(X_test), model.classes_.searchsorted(y_test)) < loss


def test_it_keeps_the_default_unless_that_is_beaten():
    y = np.arange(900) % 3
    rows = np.random.default_rng(0).normal(size=(900, 4)) + y[:, None]
    model = tune(rows, y).model
    assert model.get_params() == LDA(temperature=model.temperature).get_params()
    assert type(tune(*rings(300)).model) is QDA


def test_among_equals_it_takes_more_shrinkage_and_one_unit():
    rows = X + 100 * Y[:, None]
    model = tune(rows, Y, shrinkage=[0.1, 0.5, 0.2]).model
    assert (type(model), model.shrinkage, model.shrink_to) == (LDA, 0.5, "identity")


@pytest.mark.parametrize(
    "scoring", ["accuracy", "f1_macro", "roc_auc_ovr", "neg_log_loss", "matthews_corrcoef"]
)
@pytest.mark.parametrize(
    "options",
    [{}, {"cv": GroupKFold(3), "groups": np.arange(300) % 7, "sample_weight": np.arange(300) % 4}],
)
def test_the_model_is_an_ordinary_one_and_the_score_is_its_own(scoring, options):
    rows, y = rings(300)
    tuning = tune(rows, y, scoring=scoring, **options)
    twin = eval(repr(tuning.model)).fit(rows, y, options.get("sample_weight"))
    assert_array_equal(twin.predict_proba(rows), tuning.model.predict_proba(rows))
    assert tuning.score == pytest.approx(
        cross_validate(twin, rows, y, scoring=scoring, **options).mean_scores[0]
    )


def test_each_trial_has_the_score_of_cross_validate():
    trials = tune(X, Y, models=[LDA(), PairwiseLDA(), QDA()]).trials
    finished = [each for each in trials if each.n_folds == 5]
    assert len(finished) > 3 and trials[0].score == max(each.score for each in finished)
    for each in finished:
        assert each.score == pytest.approx(cross_validate(each.model, X, Y).mean_scores[0])
    assert list(pd.DataFrame(trials)) == ["model", "score", "n_folds", "reason"]


def test_lists_replace_the_candidates():
    trials = tune(X, Y, shrinkage=[0.2, 0.4], shrink_to="identity", pooling=[0, 0.5]).trials
    found = sorted(
        (getattr(each.model, "pooling", -1), each.model.shrinkage, each.model.shrink_to)
        for each in trials
    )
    assert found == [
        (pooling, amount, "identity") for pooling in (-1, 0, 0.5) for amount in (0.2, 0.4)
    ]


def test_other_settings_are_kept_and_the_models_are_not_changed(model_class):
    given = model_class(
        priors={0: 1, 1: 2, 2: 3, 3: 4}, costs=(1 - np.eye(4)) * [1, 2, 3, 4], covariance="mle"
    )
    before = repr(given)
    tuning = tune(X, Y, models=given)
    assert repr(given) == before and not given.__sklearn_is_fitted__()
    assert (tuning.model.priors, tuning.model.covariance) == (given.priors, "mle")
    assert_array_equal(tuning.model.costs, given.costs)
    assert tuning.score == pytest.approx(cross_validate(tuning.model, X, Y).mean_scores[0])
    assert tune(X, Y, models=[model_class(temperature=7)]).model.temperature_ == 7


def test_the_temperature_is_the_best_for_the_held_out_rows(model_class):
    rows, y = clouds(200, 60, 3, separation=2)
    model = tune(rows, y, models=[model_class()], shrinkage=[0.01]).model
    losses = [
        log_loss(
            cross_val_predict(
                clone(model).set_params(temperature=model.temperature * each),
                rows,
                y,
                method="predict_proba",
            ),
            y,
        )
        for each in (0.7, 1, 1.4)
    ]
    assert model.temperature > 1.3 and losses[1] == min(losses)


def test_without_a_wrong_row_the_probabilities_stay_short_of_certainty():
    rows = X + 20 * Y[:, None]
    assert 0.98 < tune(rows, Y).model.predict_proba(rows).max(axis=1).mean() < 0.9999


@pytest.mark.parametrize("spoil", ["a far class", "an outlier"])
def test_nothing_far_away_flattens_the_probabilities(spoil):
    y = np.arange(1500) % 3
    rows = np.random.default_rng(0).normal(size=(1500, 3)) + 1.5 * y[:, None]
    if spoil == "a far class":
        rows[y == 2] += 1e6
    else:
        rows[0, 0] = 300
    assert 0.6 < tune(rows, y, models=QDA(), pooling=0, shrinkage=[None]).model.temperature < 1.6


def test_a_candidate_that_cannot_be_solved_is_listed():
    rows = np.c_[X, X[:, 0] ** 2 * (Y > 0)]
    tuning = tune(rows, Y, models=[QDA()], pooling=[0], shrinkage=[None, 0.1])
    skipped = tuning.trials[-1]
    assert (skipped.model.shrinkage, skipped.n_folds) == (None, 0) and np.isnan(skipped.score)
    assert "class 0 is singular" in skipped.reason
    for text in repr(tuning), repr(tuning.trials), tuning._repr_html_():
        assert all(word in text for word in ("singular", "optimistic", "identity"))
    with pytest.raises(ValueError, match=r"No candidate.*singular"):
        tune(rows, Y, models=[QDA()], pooling=[0], shrinkage=[None])


def test_a_leader_that_fails_in_a_later_fold_leaves_the_others_their_chance():
    random, y = np.random.default_rng(0), np.arange(1000) % 2
    common = random.normal(size=1000)
    rows = np.c_[common, common + random.normal(size=1000) * np.where(y, 1e-4, 3e-3), 0 * y]
    rows[[0, 301, 601], 2] = 1
    tuning = tune(rows, y)
    assert tuning.score >= cross_validate(QDA(), rows, y).mean_scores[0]
    assert "singular" in tuning.trials[-1].reason


def test_the_search_does_not_undo_given_priors():
    random, y = np.random.default_rng(0), (np.arange(4200) % 10 == 0) * 1
    y[200:] = np.arange(4000) % 2
    gains = []
    for _ in range(4):
        rows, given = random.normal(size=(4200, 300)) + 0.2 * y[:, None], LDA(priors="uniform")
        models = tune(rows[:200], y[:200], models=given).model, given.fit(rows[:200], y[:200])
        gains.append(
            np.diff([log_loss(each.predict_proba(rows[200:]), y[200:]) for each in models])
        )
    assert np.mean(gains) > -0.05


@pytest.mark.parametrize("cv", [5, [(np.r_[:200], np.r_[200:300])]])
def test_a_class_without_weight_is_no_class(cv):
    model = tune(
        X, Y, models=LDA(priors=[1, 2]), cv=cv, scoring="roc_auc", sample_weight=Y < 2
    ).model
    assert model.classes_.tolist() == [0, 1]


def test_it_warns_of_folds_without_a_score():
    with pytest.warns(UserWarning, match="3 of 5 folds") as caught:
        tune(X, np.r_[7, 7, Y[2:]], scoring="roc_auc_ovr")
    assert [each.filename for each in caught] == [__file__]
    with pytest.raises(ValueError, match="nothing to score"):
        tune(X[:20], Y[:20], cv=LeaveOneOut(), scoring="cohen_kappa")


def test_the_table_tells_models_apart():
    table = repr(tune(X, Y, models=[LDA(rank=1), LDA(rank=2)], shrinkage=[0.1]).trials)
    assert "LDA(rank=1)" in table and "LDA(rank=2)" in table


def test_a_model_that_would_not_fit_in_memory_is_listed(monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 2e8)
    tuning = tune(*clouds(200, 600, 40))
    assert type(tuning.model) is LDA
    assert type(tuning.trials[-1].model) is QDA and "memory" in tuning.trials[-1].reason


def test_labels_stay_text_in_a_notebook():
    labels = np.array(["<b>", "x", "y", "z"])[Y]
    page = tune(
        np.c_[X, X[:, 0] ** 2 * (Y > 0)], labels, pooling=[0], shrinkage=[None, 0.1]
    )._repr_html_()
    assert "&lt;b&gt;" in page and "&#x27;<b>" not in page


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy", "neg_log_loss"])
def test_classes_with_fewer_rows_than_folds(scoring):
    y = np.r_[7, 8, 8, Y[3:]]
    assert tune(X, y, scoring=scoring).model.classes_.tolist() == [0, 1, 2, 3, 7, 8]
    assert np.isfinite(tune(X[:12], np.arange(12) % 6, scoring=scoring).score)


def test_one_row_a_fold():
    tuning = tune(X[:30], Y[:30] % 2, cv=LeaveOneOut())
    assert tuning.trials[0].n_folds == 30


def test_the_result_is_the_same_on_any_threads():
    rows, y = clouds(3000, 40, 5)
    first, second = (tune(rows, y, models=[LDA(n_threads=n), QDA(n_threads=n)]) for n in (1, 4))
    assert [each[1:] for each in tried(first)] == [each[1:] for each in tried(second)]
    assert_array_equal(first.model.predict_proba(rows), second.model.predict_proba(rows))


def test_any_container(tmp_path):
    expected = tune(X, Y)
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        for rows in (
            pd.DataFrame(X, columns=list("uvwxyz")),
            sparse.csr_array(X),
            file.create_dataset("X", data=X),
        ):
            found = tune(rows, pd.Series(Y))
            assert tried(found) == tried(expected)
            assert_close(found.model.predict_proba(X), expected.model.predict_proba(X))
        shuffled = {
            "cv": ShuffleSplit(2, random_state=0),
            "scoring": "f1_weighted",
            "models": LDA(),
        }
        assert tried(tune(file["X"], Y, **shuffled)) == tried(tune(X, Y, **shuffled))
    assert repr(pickle.loads(pickle.dumps(expected))) == repr(expected)


def test_large_folds_are_sampled_but_the_score_is_whole(monkeypatch):
    monkeypatch.setattr(race, "_MOST_TESTED", 300)
    rows, y = rings(9000)
    y[:30] = 3
    tuning = tune(rows, y, scoring="balanced_accuracy")
    whole = cross_validate(tuning.model, rows, y, scoring="balanced_accuracy").mean_scores[0]
    assert tuning.score == pytest.approx(whole)
    assert 0 < abs(tuning.trials[0].score - whole) < 0.06


def test_the_rows_are_not_held_in_memory(tmp_path):
    rows = np.lib.format.open_memmap(tmp_path / "rows.npy", "w+", shape=(300_000, 100))
    rows[:], y = np.tile(clouds(3000, 100, 3)[0], (100, 1)), np.tile(clouds(3000, 100, 3)[1], 100)
    assert (
        peak_bytes(lambda: tune(rows, y, shrinkage=[0.1], pooling=[0], shrink_to="diagonal"))
        < rows.nbytes / 2
    )


def test_progress(capsys):
    tune(X, Y)
    assert capsys.readouterr().err == ""
    tune(X, Y, models=[LDA(), QDA(verbose=True)])
    assert "fits" in capsys.readouterr().err


def test_ctrl_c_ends_it():
    calls = []

    def scoring(y, values):
        calls.append(signal.raise_signal(signal.SIGINT) if len(calls) == 3 else 0)
        return 0

    with pytest.raises(KeyboardInterrupt):
        tune(X, Y, scoring=scoring)
    assert len(calls) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": []}, "models is empty"),
        ({"models": [LDA]}, "Give a model"),
        ({"models": [LDA()], "pooling": [0.5]}, "LDA has no such parameter"),
        ({"shrinkage": [0.1, 2]}, "shrinkage is 2"),
        ({"shrink_to": []}, "shrink_to is empty"),
        ({"models": [LDA(), QDA(priors=[1, 2])]}, "priors"),
        ({"scoring": "roc_auc"}, "takes two classes"),
        ({"scoring": lambda y, values: np.nan}, "nothing to score"),
        ({"X": np.stack([X, X])}, r"leading axes \(2,\)"),
        ({"X": np.where(np.arange(300)[:, None] == 7, np.nan, X)}, "NaN.*row 7"),
        ({"y": 0 * Y}, "2 classes"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tune(**{"X": X, "y": Y} | arguments)
