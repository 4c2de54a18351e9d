"""Runs cases.txt through the Python package and through the C header."""

import contextlib
import subprocess
from pathlib import Path

import numpy as np
import pytest

import mxautograd as mx

HERE = Path(__file__).parent
TOLERANCE = 1e-5


class Cube(mx.autograd.Function):
    def forward(self, x):
        self.save_for_backward(x)
        return x * x * x

    def backward(self, dy):
        (x,) = self.saved_tensors
        return 3 * x * x * dy


class Swap(mx.autograd.Function):
    def forward(self, a, b):
        return b, a

    def backward(self, dy1, dy2):
        return dy2, dy1


class Broken(mx.autograd.Function):
    def forward(self, x):
        return x

    def backward(self, _dy):
        raise RuntimeError("broken")


def read_cases():
    cases = {}
    for line in (HERE / "cases.txt").read_text(encoding="utf-8").splitlines():
        words = line.split()
        if words[:1] == ["case"]:
            statements = cases[words[1]] = []
        elif words and not line.startswith("#"):
            statements.append(words)
    return cases


def values_of(shape, values):
    return np.array(values, np.float32).reshape([int(size) for size in shape.split(",")])


def pairs_of(words):
    return dict(word.split("=") for word in words)


def wrapper_of(namespace, operator):
    return getattr(namespace._internal if operator.startswith("_") else namespace, operator)


def chain(operators, x):
    for operator in operators.split(","):
        x = wrapper_of(mx.nd, operator)(x)
    return x


class Interpreter:
    """Has a method for each statement."""

    def __init__(self, recording):
        self.names, self.recording = {"null": None}, recording

    def run(self, statement, *words):
        getattr(self, statement)(*words)

    def find(self, names):
        return None if names == "null" else [self.names[name] for name in names.split(",")]

    def bind(self, names, results):
        results = results if isinstance(results, list | tuple) else [results]
        self.names.update(zip(names.split(","), results, strict=True))

    def array(self, name, shape, *values):
        self.bind(name, mx.nd.array(values_of(shape, values)))

    def mark(self, variable, buffer, request):
        mx.autograd.mark_variables(self.find(variable), self.find(buffer), request)

    def record(self, state):
        self.recording.close()
        if state == "on":
            self.recording.enter_context(mx.autograd.record())

    def op(self, operator, results, inputs, *parameters):
        self.bind(results, wrapper_of(mx.nd, operator)(*self.find(inputs), **pairs_of(parameters)))

    def custom(self, function, results, inputs):
        self.bind(results, {"cube": Cube, "swap": Swap, "broken": Broken}[function]()(*self.find(inputs)))

    def backward(self, heads, head_grads, graph):
        mx.autograd.backward(self.find(heads), self.find(head_grads), retain_graph=graph == "retain")

    def grad(self, results, heads, head_grads, variables, graph):
        flags = {"retain_graph": graph != "free", "create_graph": graph == "create"}
        self.bind(results, mx.autograd.grad(self.find(heads), self.find(variables), self.find(head_grads), **flags))

    def variable(self, name):
        self.bind(name, mx.sym.var(name))

    def symbol(self, operator, name, inputs, *parameters):
        self.bind(name, wrapper_of(mx.sym, operator)(*self.find(inputs), name=name, **pairs_of(parameters)))

    def cached(self, name, symbols, *flags):
        self.bind(name, mx.nd.CachedOp(mx.sym.Group(self.find(symbols)), list(pairs_of(flags).items())))

    def call(self, cached, results, inputs):
        self.bind(results, self.names[cached](*self.find(inputs)))

    def jacobian(self, result, operators, x):
        self.bind(result, mx.autograd.jacobian(chain, argnums=1)(operators, self.names[x]))

    def hessian(self, result, operators, x):
        self.bind(result, mx.autograd.hessian(chain, argnums=1)(operators, self.names[x]))

    def per_sample(self, result, operators, weight, rows):
        of_one = mx.autograd.value_and_grad(lambda w, row: chain(operators, w * row))
        self.bind(result, mx.vmap(of_one, in_axes=(None, 0))(self.names[weight], self.names[rows])[1])

    def scan(self, last, stack, operator, first, rows):
        step = wrapper_of(mx.nd, operator)
        self.bind(f"{last},{stack}", mx.scan(lambda c, row: (step(c, row), c), self.names[first], self.names[rows]))

    def expect(self, name, shape, *values):
        actual, expected = self.names[name].asnumpy(), values_of(shape, values)
        assert actual.shape == expected.shape
        np.testing.assert_allclose(actual, expected, rtol=TOLERANCE, atol=TOLERANCE, err_msg=name)

    def fails(self, word, *statement):
        with pytest.raises((RuntimeError, AttributeError), match=word):
            self.run(*statement)


CASES = read_cases()


@pytest.mark.parametrize("title", CASES)
def test_in_python(title):
    with contextlib.ExitStack() as recording:
        interpreter = Interpreter(recording)
        for statement in CASES[title]:
            interpreter.run(*statement)


@pytest.mark.external
def test_in_c(tmp_path):
    program, library = tmp_path / "runner", Path(mx.library_path())
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{HERE}/../../capi/include", f"-Wl,-rpath,{library.parent}"]
    subprocess.run(["cc", *flags, HERE / "runner.c", library, "-lm", "-o", program], check=True)
    finished = subprocess.run([program, HERE / "cases.txt"], capture_output=True, text=True, check=False)
    assert (finished.returncode, finished.stdout) == (0, f"{len(CASES)} passed, 0 failed\n"), finished.stderr
