"""A cluster of worker processes on this machine, an unruly scheduler, and files to read."""

import os
import random

import dask
import dask.dataframe as dd
import pytest
from dask.local import get_sync
from visits import lazy


@pytest.fixture(scope="class")
def client():
    from distributed import Client, LocalCluster

    environment = dict(os.environ)
    # Even without a dashboard the scheduler serves HTTP: keep that on loopback too.
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=options,
            env={"OMP_NUM_THREADS": "4"},  # so that workers would start threads if let
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client
    os.environ.clear()  # starting a cluster rewrites the thread counts here too
    os.environ.update(environment)


@pytest.fixture
def races():
    """A scheduler on which ready tasks finish in a random order, as they may on a busy machine."""
    draw = random.Random(0).random

    def racing(graph, keys, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                "dask.local.order",
                lambda tasks, **_: {key: draw() for key in sorted(tasks, key=str)},
            )
            return get_sync(graph, keys, **options)

    with dask.config.set(scheduler=racing):
        yield


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """Functions that read the visits. Dask joins Parquet files when it needs few columns."""
    folder = tmp_path_factory.mktemp("visits")
    lazy(count=9).to_parquet(folder / "parquet")
    lazy().to_csv(folder / "csv" / "*.csv", index=False)
    return {
        "parquet": lambda: dd.read_parquet(folder / "parquet"),
        "csv": lambda: dd.read_csv(folder / "csv" / "*.csv"),
        "memory": lazy,
    }
