"""Options and fixtures for the whole suite."""

import signal

import agreement
import datasets
import pytest
from hypothesis import HealthCheck, settings
from models import MODELS, having, sees_correlations
from threadpoolctl import threadpool_limits

from lda_fast import _kernels

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    config.addinivalue_line("markers", "slow: takes long or much memory; runs only with --slow")
    config.addinivalue_line("markers", "real_data: reads the folder that LDA_FAST_DATA names")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    # A hook, since a fixture would come after those of wider scope, which read data too.
    datasets.running_test = item


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("slow")]
        )
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(scope="module", autouse=True)
def blas_threads():
    """Hold BLAS to one thread: on a busy machine, more make the reference many times slower."""
    with threadpool_limits(1, user_api="blas"):
        yield


def switched_to(name):
    previous = _kernels.active()
    _kernels.use(name)
    yield name
    _kernels.use(previous)


@pytest.fixture(params=sorted({_kernels.FLOAT_SETS[name] for name in _kernels.available()}))
def instruction_set(request):
    """Run the test once on each set of float kernels that this machine has."""
    yield from switched_to(request.param)


@pytest.fixture(params=_kernels.available())
def integer_set(request):
    """The same, and on the instruction sets that only add integer products to those."""
    yield from switched_to(request.param)


def name_of(model_class):
    return model_class.__name__


@pytest.fixture(params=MODELS, ids=name_of)
def model_class(request):
    """Run the test once for each model."""
    return request.param


@pytest.fixture(params=having("boundary"), ids=name_of)
def plane_class(request):
    """The same, for the models that part each pair of classes by a plane."""
    return request.param


@pytest.fixture(params=list(filter(sees_correlations, MODELS)), ids=name_of)
def correlating_class(request):
    """The same, for the models that can find a signal in a combination of features."""
    return request.param


@pytest.fixture(params=["fit", "partial_fit"])
def learn(request):
    """Run the test with each way to train: ``learn(model, X, y, sample_weight=None)``."""
    return agreement.fit_at_once if request.param == "fit" else agreement.fit_in_batches
