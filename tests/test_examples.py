"""Every example runs, prints its figures and saves its picture."""

import runpy
import sys

import datasets
import pytest
from matplotlib import pyplot
from threadpoolctl import threadpool_limits

EXAMPLES = datasets.CHECKOUT / "examples"
PRINTS = {
    "costs": ["7.906199; right 24 + 23", "8.685161", "28.101422", "14 + 25", "26.491984"],
    "decoding": ["Best AUC 0.91, at 110 ms; threshold 0.69"],
    "digits": ["PairwiseLDA: accuracy", "tune tried", "true \\ predicted"],
    "discriminants_by_hand": ["-17.359814", "[-10.  10.]"],
    "fisher_direction": ["[-0.923098 -0.384564]", "[-0.922996 -0.384809]"],
    "key_bytes": ["2b7e1516"],
    "nystroem": ["nearest neighbour: accuracy", "Nystroem features: accuracy"],
    "one_against_one": ["PairwiseLDA: accuracy"],
    "posteriors": ["546.12", "-86.30847", "0.253228", "0.143392", "0.729388"],
    "wine": ["accuracy 96.6%"],
}
WITHOUT_PICTURE = ("digits", "nystroem")


@pytest.fixture
def run(monkeypatch, capsys):
    """Run an example in this process, which has paid for the imports already."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        # On a busy machine, scikit-learn's threaded factorisations take many times longer.
        with threadpool_limits(1):
            runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.syspath_prepend(EXAMPLES)
    pyplot.switch_backend("agg")
    yield run
    pyplot.close("all")


def usps_files():
    return datasets.path("zip.train.gz"), datasets.path("zip.test.gz")


@pytest.mark.parametrize("name", sorted(file.stem for file in EXAMPLES.glob("[!_]*.py")))
def test_example(run, tmp_path, name):
    folder = tmp_path / "pictures"
    printed = run(name) if name in WITHOUT_PICTURE else run(name, "--output", folder)
    assert [part for part in PRINTS[name] if part not in printed] == []
    assert (folder / f"{name}.png").exists() == (name not in WITHOUT_PICTURE)


@pytest.mark.real_data
def test_digits_on_usps(run):
    printed = run("digits", *usps_files())
    assert "\nLDA: accuracy 88.5%, 230 errors" in printed
    assert "PairwiseLDA: accuracy 92.7%, 147 errors" in printed


@pytest.mark.real_data
def test_nystroem_beats_the_nearest_neighbour_on_usps(run):
    printed = run("nystroem", *usps_files())
    for result in "neighbour: accuracy 94.4%", "features: accuracy 95.3%", "folded: accuracy 95.3%":
        assert result in printed


def test_digits_wants_two_files_or_none(run, capsys):
    with pytest.raises(SystemExit):
        run("digits", __file__)
    assert "TRAIN and TEST" in capsys.readouterr().err
