import asyncio

import pytest


@pytest.fixture(scope="session")
def collected(tmp_path_factory):
    """A results folder of one scripted run."""
    from gbench.collect import collect
    from gbench.study.params import load_study

    folder = tmp_path_factory.mktemp("collected")
    study = load_study(tasks=["r1"], models=["reference/frugal"], conditions=["federated"])
    asyncio.run(collect(study, folder))
    return folder
