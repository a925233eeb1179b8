"""The folders show the architecture, and imports follow it."""

import re
from pathlib import Path

import lda_fast

PACKAGE = Path(lda_fast.__file__).parent
# A layer may import from itself and from the lines below its own.
LAYERS = [
    ["__init__", "_config", "_load", "_old_pickles"],
    ["plot", "sklearn", "_export"],
    ["_validation"],
    ["_stacks"],
    ["_models"],
    ["_report"],
    ["_core"],
    ["_files", "_dask"],
    ["_sums"],
    ["_input"],
    ["_runtime"],
    ["_kernels"],
    ["_common"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
SOURCES = sorted(path for path in PACKAGE.rglob("*.p[xy]*") if path.suffix not in (".pyc", ".pyd"))


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0].partition(".")[0]


def imported_layers(text):
    found = re.findall(r"^\s*(?:from|c?import) lda_fast\.(\w+)", text, re.M)
    for names in re.findall(r"^\s*from lda_fast c?import (.*)", text, re.M):
        found += [name if name in DEPTH else "__init__" for name in names.split(", ")]
    return set(found)


def test_imports_point_down():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {other}"
        for path in SOURCES
        for other in imported_layers(path.read_text()) - {layer_of(path)}
        if DEPTH[other] <= DEPTH[layer_of(path)] and DEPTH[layer_of(path)]
    ]
    assert upward == []


def test_few_modules_lie_outside_the_folders():
    assert len(list(PACKAGE.glob("_[!_]*.py"))) <= 6


def test_nothing_writes_into_another_objects_attributes():
    writes = re.compile(r"vars\((?!self\))\w+\)(\[.*\] =|\.(update|setdefault|pop))")
    # `lazy` stores a property's value in its own object.
    sources = [path for path in SOURCES if path.name != "_common.py"]
    assert [path.name for path in sources if writes.search(path.read_text())] == []
