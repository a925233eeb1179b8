# Builds the source distribution, then builds each wheel from it and tests that wheel.
# pyproject.toml lists the Python versions and the tests, but for Windows. Its wheels are built on
# Linux, as `make check-windows` builds them, and then tested on Windows.
name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths:
      - .ci/windows-wheel
      - .github/workflows/wheels.yml
      - MANIFEST.in
      - lda_fast/_kernels/**
      - pyproject.toml
      - setup.py
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v5
        with:
          name: sdist
          path: dist/*.tar.gz

  wheels:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: sdist
          path: dist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: python -m pip install "cibuildwheel>=4.3,<5"
      - run: python -m cibuildwheel dist/*.tar.gz
      - uses: actions/upload-artifact@v5
        with:
          name: wheels-${{ matrix.runner }}
          path: wheelhouse/*.whl

  windows-wheels:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        python: &pythons ["3.11", "3.12", "3.13", "3.14", "3.14t"]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: sdist
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: mamba-org/setup-micromamba@v2
      - run: tar --extract --strip-components=1 --file ./*.tar.gz
      - run: .ci/windows-wheel
      - uses: actions/upload-artifact@v5
        with:
          name: wheels-windows-${{ matrix.python }}
          path: dist/*.whl

  windows-tests:
    needs: windows-wheels
    strategy:
      fail-fast: false
      matrix:
        python: *pythons
    runs-on: windows-2025
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: wheels-windows-${{ matrix.python }}
          path: dist
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install dist/*.whl pytest hypothesis
      - run: pytest tests/kernels tests/runtime/test_threads.py tests/test_build.py
        env:
          PYTHONSAFEPATH: "1" # or the checkout would be imported in place of the wheel
