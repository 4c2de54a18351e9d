"""The pytest plugin under which run.py runs one of MXNet's test files."""

import functools
import json
import random
import sys
import types
import unittest
from pathlib import Path

import numpy as np
import pytest

import mxautograd.compat

OUTCOMES = {}


def stand_in_for_nose():
    """MXNet's tests were written for nose, which current Python cannot import."""
    checks, tools, nose = unittest.TestCase(), types.ModuleType("nose.tools"), types.ModuleType("nose")
    tools.eq_ = tools.assert_equal = checks.assertEqual
    tools.ok_ = tools.assert_true = checks.assertTrue
    tools.assert_false, tools.assert_raises, tools.make_decorator = (
        checks.assertFalse,
        checks.assertRaises,
        functools.wraps,
    )
    tools.raises = lambda *errors: (
        lambda test: functools.wraps(test)(lambda *on: checks.assertRaises(errors, test, *on))
    )
    nose.tools, nose.SkipTest = tools, unittest.SkipTest
    sys.modules["nose"], sys.modules["nose.tools"] = nose, tools


def pytest_addoption(parser):
    parser.addoption("--outcomes", type=Path)
    parser.addoption("--leave-out", action="append", default=[])


def pytest_configure():
    stand_in_for_nose()
    mxautograd.compat.install()


def pytest_collection_modifyitems(config, items):
    """The files import with `*`, so they also hold helpers whose names start with "test"."""
    left_out = config.getoption("--leave-out")
    items[:] = [x for x in items if x.function.__module__ == x.module.__name__ and x.name not in left_out]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    random.seed(1)
    np.random.seed(1)


def pytest_runtest_logreport(report):
    if report.failed or (report.when == "call" and report.passed):
        OUTCOMES[report.nodeid.rpartition("::")[2]] = report.outcome


def pytest_sessionfinish(session):
    session.config.getoption("--outcomes").write_text(json.dumps(OUTCOMES))
