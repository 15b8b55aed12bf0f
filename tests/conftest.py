import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from gbench.study import masking, secrets

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def published():
    """The folder with CData's published runs and data slice."""
    if not os.environ.get("GBENCH_PUBLISHED"):
        pytest.skip("GBENCH_PUBLISHED does not name a folder with the published files")
    return Path(os.environ["GBENCH_PUBLISHED"])


@pytest.fixture(autouse=True)
def _no_secrets_yet(monkeypatch):
    monkeypatch.setattr(secrets, "_suspects", [])
    monkeypatch.setattr(secrets, "_ids", set())
    monkeypatch.setattr(masking, "_credentials", frozenset())
    monkeypatch.setattr(masking, "_names", frozenset())
