import pytest
from real_mxnet import RealMXNet


@pytest.fixture(scope="session")
def peer():
    real = RealMXNet()
    yield real
    real.stop()


@pytest.fixture(scope="session")
def peer_operators(peer):
    return set(peer("operator_names"))
