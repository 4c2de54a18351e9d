import gc

import pytest
from resources import memory_cap

from array_checks import status


@pytest.fixture
def capped():
    """Past 1 GB, memory is refused at once, whatever the system's policy of overcommitting."""
    with memory_cap(1 << 30):
        yield


@pytest.fixture(scope="module")
def no_garbage():
    gc.collect()


@pytest.fixture
def frees_its_handles(no_garbage):
    before = status().live_handles
    yield
    assert status().live_handles <= before
