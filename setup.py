"""Builds the kernels. The tile kernels are compiled once for each instruction set and precision,
and the integer kernels once for each instruction set that has integer products.

LDA_FAST_ONE_LANE=1 builds without vector extensions; LDA_FAST_CHECKED=1 with bounds checks and the
address and undefined-behaviour sanitizers. LDA_FAST_WINDOWS_PYTHON names the folder of a Windows
Python to build for with Clang, as .ci/windows-wheel prepares it.
"""

import multiprocessing
import os
import platform
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

KERNELS = Path("lda_fast", "_kernels")
SIMD = KERNELS / "simd"
GENERATED = Path("build", "generated")
MSVC = sys.platform == "win32"
ONE_LANE = MSVC or os.environ.get("LDA_FAST_ONE_LANE") == "1"
CHECKED = os.environ.get("LDA_FAST_CHECKED") == "1"
WINDOWS_PYTHON = os.environ.get("LDA_FAST_WINDOWS_PYTHON")
PLATFORM = "windows-x86_64" if WINDOWS_PYTHON else sysconfig.get_platform()

# python.org's Python for macOS compiles each file for both Intel and Arm, unless a flag names one.
INTEL_MAC = PLATFORM.endswith("universal2") and platform.machine() == "x86_64"
INTEL_ONLY = ["-arch", "x86_64"] if INTEL_MAC else []
ARM_MAC = PLATFORM.endswith(("universal2", "-arm64")) and not INTEL_MAC

INSTRUCTION_SETS = {"baseline": []}
INTEGER_SETS = {}
if (PLATFORM.endswith("x86_64") or INTEL_MAC) and not ONE_LANE:
    INSTRUCTION_SETS["avx2"] = ["-mavx2", "-mfma", *INTEL_ONLY]
    INSTRUCTION_SETS["avx512"] = [
        *INSTRUCTION_SETS["avx2"],
        *(f"-mavx512{part}" for part in ("f", "dq", "bw", "vl")),
        "-mprefer-vector-width=512",
    ]
    INTEGER_SETS = {
        "avx2": INSTRUCTION_SETS["avx2"],
        "avx2_vnni": [*INSTRUCTION_SETS["avx2"], "-mavxvnni"],
        "avx512": INSTRUCTION_SETS["avx512"],
        "avx512_vnni": [*INSTRUCTION_SETS["avx512"], "-mavx512vnni"],
    }
elif ARM_MAC and not ONE_LANE:
    INTEGER_SETS = {"dotprod": ["-arch", "arm64"]}  # Apple's compiler always has it on
elif PLATFORM == "linux-aarch64" and not ONE_LANE:
    INTEGER_SETS = {"dotprod": ["-march=armv8.2-a+dotprod"]}

WITH_ONE_LANE = ("core", "lapack", "baseline_64", "baseline_32")
FOR_WINDOWS = {"build": {"build_base": "build/windows"}, "bdist_wheel": {"plat_name": "win_amd64"}}

# The kernels fuse explicitly; a compiler's own fusing would differ between loop orders.
FLAGS = (
    ["/O2", "/std:c11", "/experimental:c11atomics"]
    if MSVC
    else ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-Wno-unused-function"]
)
# Short of this, Clang leaves a tile's loops rolled and its sums in memory, at half the speed.
FOR_CLANG = ["-Xclang", "-O3", "-mllvm", "-unroll-threshold=4000"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if CHECKED else []
if CHECKED:
    FLAGS += ["-O1", "-g1", "-fno-wrapv", *SANITIZERS]


def extension(source: Path, flags: list[str], macros: list[tuple[str, str]]) -> Extension:
    return Extension(
        ".".join([*KERNELS.parts, source.stem]),
        [str(source)],
        include_dirs=[str(SIMD)],
        depends=[str(SIMD / "simd.h")] if macros else [],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_22_API_VERSION"), *macros],
        extra_compile_args=FLAGS + flags,
        extra_link_args=SANITIZERS
        + (flags[flags.index("-arch") :][:2] if "-arch" in flags else []),
    )


def generated(name: str, text: str) -> Path:
    """Write a source file, unless it is up to date: a newer file would be compiled again."""
    path = GENERATED / name
    if not path.exists() or path.read_text() != text:
        GENERATED.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return path


def declare_blas_int() -> None:
    """Write blas_int.pxi, with BLAS's integer type. SciPy names it from 1.18, and may widen it."""
    if "blas_int" in (files("scipy") / "linalg" / "cython_blas.pxd").read_text():
        generated("blas_int.pxi", "from scipy.linalg.cython_blas cimport blas_int\n")
    else:
        generated("blas_int.pxi", "ctypedef int blas_int\n")


def declare_tuning() -> None:
    """Write tuning.pxd, which gives Cython the table's values as constants of C."""
    table = runpy.run_path(str(Path(__file__).parent / KERNELS / "tuning.py"))
    values = {name: value for name, value in table.items() if name.isupper()}
    whole = [f"    {name} = {value}" for name, value in values.items() if type(value) is int]
    real = [f'    double {name} "{real}"' for name, real in values.items() if type(real) is float]
    generated("tuning.pxd", "\n".join(["cdef enum:", *whole, "cdef extern from *:", *real, ""]))


def simd_extension(name: str, main_file: str, flags: list[str], **macros: int) -> Extension:
    # A module takes its name from its file, so each copy gets a one-line source of its own.
    source = generated(f"{name}.pyx", f'include "{main_file}"\n')
    defined = [(macro, str(value)) for macro, value in macros.items()]
    if ONE_LANE:
        defined.append(("LDA_FAST_ONE_LANE", "1"))
    if not MSVC and not CHECKED:
        defined.append(("CYTHON_INLINE", "inline __attribute__((always_inline))"))
    return extension(source, flags, defined)


def simd_extensions() -> list[Extension]:
    return [
        simd_extension(f"tiles_{name}_{bits}", "tiles.pxi", flags, REAL_BYTES=bits // 8)
        for name, flags in INSTRUCTION_SETS.items()
        for bits in (64, 32)
    ] + [
        simd_extension(f"integers_{name}", "integers.pxi", flags, REAL_BYTES=4, LDA_FAST_INTEGERS=1)
        for name, flags in INTEGER_SETS.items()
    ]


class ParallelBuild(build_ext):
    def initialize_options(self) -> None:
        super().initialize_options()
        self.parallel = os.cpu_count()

    def finalize_options(self) -> None:
        super().finalize_options()
        for each in self.extensions:
            # Compilers before GCC 11 and Clang 12 lack some of these, and the rest works without.
            each.optional = each.name.endswith(("vnni", "dotprod"))
        self.include_dirs.append(numpy.get_include())

    def has_vectors(self, *flags: str) -> bool:
        """Whether the compiler takes these flags, and the newest extension that simd.h uses."""
        with tempfile.TemporaryDirectory() as folder:
            (source := Path(folder, "vectors.c")).write_text(
                "typedef int ints __attribute__((vector_size(16)));\n"
                "ints same(ints v) { return __builtin_convertvector(v, ints); }\n"
            )
            try:
                self.compiler.compile([str(source)], folder, extra_postargs=list(flags))
            except CompileError:
                return False
        return True

    def build_extensions(self) -> None:
        if not (ONE_LANE or CHECKED) and self.has_vectors(*FOR_CLANG):
            for each in self.extensions:
                each.extra_compile_args += FOR_CLANG if each.depends else []
        elif not (ONE_LANE or self.has_vectors()):
            self.warn("this compiler has no vector extensions, so the kernels will be slow")
            self.extensions[:] = [
                each for each in self.extensions if each.name.endswith(WITH_ONE_LANE)
            ]
            for each in self.extensions:
                each.define_macros.append(("LDA_FAST_ONE_LANE", "1"))
        super().build_extensions()


class WindowsBuild(ParallelBuild):
    """By the Clang in PyPI's ziglang, which brings Windows's headers and libraries with it."""

    FREE = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    VERSION = f"{sys.version_info.major}{sys.version_info.minor}{FREE}"

    def has_vectors(self, *flags: str) -> bool:
        return True

    def get_ext_filename(self, fullname: str) -> str:
        return f"{fullname.replace('.', os.sep)}.cp{self.VERSION}-win_amd64.pyd"

    def build_extension(self, ext: Extension) -> None:
        python, module = Path(WINDOWS_PYTHON), Path(self.get_ext_fullpath(ext.name))
        folders = [python / "include", python / "packages/numpy/_core/include", SIMD]
        # Python's headers look for the first only under MSVC, and leave the second to the build.
        macros = [("MS_WIN64", ""), *[("Py_GIL_DISABLED", "1")] * bool(self.FREE), ("NDEBUG", "1")]
        clang = [sys.executable, "-m", "ziglang", "cc", "-target", "x86_64-windows-gnu"]
        flags = [*ext.extra_compile_args, "-fwrapv", *(f"-I{each}" for each in folders)]
        flags += [f"-D{name}={value}" for name, value in macros + ext.define_macros]
        with tempfile.TemporaryDirectory() as folder:  # the linker writes a library beside it
            # In two steps, or the C runtime would be built again for each instruction set.
            code, library = Path(folder, "code.obj"), python / "libs" / f"python{self.VERSION}.lib"
            subprocess.run([*clang, *flags, "-c", *ext.sources, "-o", code], check=True)
            linking = ["-O2", "-s", "-shared", code, library, "-o", Path(folder, module.name)]
            subprocess.run([*clang, *linking], check=True)
            module.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(folder, module.name), module)


declare_blas_int()
declare_tuning()
setup(
    cmdclass={"build_ext": WindowsBuild if WINDOWS_PYTHON else ParallelBuild},
    options=FOR_WINDOWS if WINDOWS_PYTHON else {},
    ext_modules=cythonize(
        [extension(KERNELS / name, [], []) for name in ("core.pyx", "lapack.pyx")]
        + simd_extensions(),
        # Only forked workers can start without running this file again.
        nthreads=os.cpu_count() if multiprocessing.get_all_start_methods()[0] == "fork" else 0,
        build_dir=str(Path("build", "checked" if CHECKED else "cython")),
        include_path=[str(SIMD), str(GENERATED), "."],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "wraparound": CHECKED,
            "cdivision": True,
            "auto_pickle": False,
            "freethreading_compatible": True,
        },
    ),
)
