"""Programs that were written against an earlier version keep working. `make test-perl test-csharp` check those two."""

import sys

import pytest
from api_baseline import FOLDER, accepts, broken, compact, main, parse


def test_the_python_api_only_grows():
    main("check", "python", sys.executable, FOLDER / "list_python.py")


@pytest.mark.parametrize("new", ["(a; b=1; :c=2)", "(a=0; b=1; c=2)", "(a; b=1; d=3; :c=2; :e=4; **)"])
def test_a_signature_may_grow(new):
    assert accepts(new, "(a; b=1; :c=2)")


@pytest.mark.parametrize(
    "new", ["", "(a; b=1)", "(a; b=2; :c=2)", "(a; b; :c=2)", "(x; b=1; :c=2)", "(a; :b=1; :c=2)", "(a; b=1; :c=2; :d)"]
)
def test_a_signature_may_not_change(new):
    assert not accepts(new, "(a; b=1; :c=2)")


def test_a_baseline_keeps_every_fact_and_misses_a_lost_one():
    facts = [("nd", "cos", "(x)"), ("nd", "sin", "(x)"), ("sym", "cos", "(x)"), ("sym", "sin", "(x)")]
    assert compact(facts) == "nd sym: cos sin(x)\n"
    assert broken(parse(compact(facts)), facts[1:]) == ["nd: cos(x) is now gone"]


def test_an_operators_required_parameter_may_gain_a_default():
    assert accepts("(axis=0)", "(axis=REQUIRED)") and not accepts("(axis=REQUIRED)", "(axis=0)")
