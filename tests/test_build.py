"""What setup.py chooses to compile on other machines, and what the compiled kernels declare."""

import platform
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from lda_fast import show_config
from lda_fast._kernels import core

ROOT = Path(__file__).parents[1]
ENVIRONMENT = ("LDA_FAST_ONE_LANE", "LDA_FAST_CHECKED", "LDA_FAST_WINDOWS_PYTHON")


@pytest.fixture
def plan(monkeypatch, tmp_path):
    """Run setup.py as if on a platform and a processor, and return its extensions by name."""
    cython, setuptools = pytest.importorskip("Cython.Build"), pytest.importorskip("setuptools")

    def run(platform_name="linux-x86_64", machine="x86_64", **environment):
        given = {}
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            for name in ENVIRONMENT:
                patch.delenv(name, raising=False)
            for name, value in environment.items():
                patch.setenv(name, value)
            patch.setattr(sysconfig, "get_platform", lambda: platform_name)
            patch.setattr(platform, "machine", lambda: machine)
            patch.setattr(cython, "cythonize", lambda extensions, **options: extensions)
            patch.setattr(setuptools, "setup", given.update)
            runpy.run_path(str(ROOT / "setup.py"))
        return {each.name.rpartition(".")[2]: each for each in given["ext_modules"]}

    return run


@pytest.mark.skipif(sys.platform == "win32", reason="there, setup.py plans for MSVC")
@pytest.mark.parametrize(
    ("platform_name", "machine", "has_avx"),
    [
        ("linux-x86_64", "x86_64", True),
        ("linux-aarch64", "aarch64", False),
        ("macosx-10.13-universal2", "x86_64", True),
        ("macosx-10.13-universal2", "arm64", False),
        ("macosx-10.13-x86_64", "arm64", True),
        ("macosx-11.0-arm64", "x86_64", False),
    ],
)
def test_avx_kernels_are_built_for_intel_processors(plan, platform_name, machine, has_avx):
    extensions = plan(platform_name, machine)
    assert ("tiles_avx2_64" in extensions) == ("tiles_avx512_32" in extensions) == has_avx
    assert ("integers_avx512_vnni" in extensions) == has_avx != ("integers_dotprod" in extensions)
    for name, extension in extensions.items():
        # A universal build must not compile AVX for Arm, and must keep the rest for both.
        intel_only = platform_name.endswith("universal2") and "avx" in name
        for flags in (extension.extra_compile_args, extension.extra_link_args):
            assert ("-arch x86_64" in " ".join(flags)) == intel_only


@pytest.mark.skipif(sys.platform == "win32", reason="the Windows wheel is built on Linux")
def test_the_windows_wheel_has_the_kernels_of_linux_whatever_builds_it(plan):
    assert (
        plan("linux-aarch64", "aarch64", LDA_FAST_WINDOWS_PYTHON="python").keys() == plan().keys()
    )


@pytest.mark.skipif(
    not Path("/proc/cpuinfo").exists() or platform.machine() != "x86_64",
    reason="needs Linux on x86-64",
)
def test_the_probe_finds_what_the_system_does():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    avx2, avx512 = {"avx2", "fma"}, {"avx2", "fma", "avx512f", "avx512dq", "avx512bw", "avx512vl"}
    needs = {
        "baseline": set(),
        "avx2": avx2,
        "avx2_vnni": {*avx2, "avx_vnni"},
        "avx512": avx512,
        "avx512_vnni": {*avx512, "avx512_vnni"},
    }
    assert core.instruction_sets() == [name for name in needs if needs[name] <= flags]


def test_show_config_says_when_the_kernels_have_one_lane(monkeypatch, capsys):
    for lanes in 1, 4:
        monkeypatch.setattr("lda_fast._config.count_lanes", lambda _, lanes=lanes: lanes)
        show_config()
        assert ("one lane, which is slow" in capsys.readouterr().out) == (lanes == 1)


@pytest.mark.parametrize(
    ("declarations", "expected"),
    [
        ("cdef void dtrsv(int *n)", "ctypedef int blas_int"),
        ("ctypedef int64_t blas_int", "from scipy.linalg.cython_blas cimport blas_int"),
    ],
)
def test_blas_int_is_scipys_own_where_it_has_one(
    plan, monkeypatch, tmp_path, declarations, expected
):
    (tmp_path / "linalg").mkdir()
    (tmp_path / "linalg" / "cython_blas.pxd").write_text(declarations)
    monkeypatch.setattr("importlib.resources.files", {"scipy": tmp_path}.get)
    plan()
    assert (tmp_path / "build" / "generated" / "blas_int.pxi").read_text().strip() == expected


IMPORT_EVERY_KERNEL = """
import importlib, pkgutil, sys
from lda_fast import _kernels

for module in pkgutil.iter_modules(_kernels.__path__):
    if not module.name.startswith("tiles_"):
        importlib.import_module(f"lda_fast._kernels.{module.name}")
for name in _kernels.available():
    _kernels.use(name)
    _kernels.tables()
print(sys._is_gil_enabled())
"""


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
def test_no_kernel_turns_the_gil_back_on(monkeypatch):
    monkeypatch.delenv("PYTHON_GIL", raising=False)
    output = subprocess.check_output([sys.executable, "-c", IMPORT_EVERY_KERNEL], text=True)
    assert output.strip() == "False"
