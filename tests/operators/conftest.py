import warnings

import pytest

import mxautograd as mx


@pytest.fixture(autouse=True)
def classic_results_are_meant():
    """These tests run operators in every dtype on purpose, so they ignore the warning that an integer result is cut."""
    warnings.filterwarnings("ignore", ".*(cannot hold|fraction is lost)", mx.MXNetWarning)
