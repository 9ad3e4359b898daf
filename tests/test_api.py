"""The public API documents itself: `help()` is enough, and its examples run."""

import dataclasses
import doctest
import inspect
import re

import pytest

import mmkit

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (mmkit, mmkit.markets, mmkit.testing)
    for name in module.__all__
}
FUNCTIONS = [name for name, thing in PUBLIC.items() if inspect.isfunction(thing)]
CLASSES = [name for name, thing in PUBLIC.items() if inspect.isclass(thing)]
WITH_EXAMPLES = [name for name in FUNCTIONS + CLASSES if ">>>" in (PUBLIC[name].__doc__ or "")]
MAIN = """submit forecast backtest tune explain score score_files compare blend audit decontaminate
bracket pool gamble outlook reproduce entries load_data simulate load_recipe read_forecast
read_sheet write_report new_plugin testing.check_plugin"""


def entries_in(thing):
    """The names that a docstring lists, as in `first, second : int`."""
    lines = re.findall(r"^([\w*, ]+?)(?: : .*)?\n    \S", inspect.getdoc(thing), re.MULTILINE)
    return {name.strip("* ") for line in lines for name in line.split(",")}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_and_its_result(name):
    function = PUBLIC[name]
    assert set(inspect.signature(function).parameters) - entries_in(function) == set()
    if function.__annotations__["return"] != "None":
        assert "Returns\n-------" in inspect.getdoc(function)


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_documents_its_fields(name):
    kind = PUBLIC[name]
    if dataclasses.is_dataclass(kind):
        fields = [field.name for field in dataclasses.fields(kind)]
    else:
        fields = getattr(kind, "__struct_fields__", [])
    shown = {field for field in fields if not field.startswith("_") and field != "notes"}
    assert not kind.__doc__.startswith(f"{kind.__name__}(")  # what a dataclass has by default
    assert shown - entries_in(kind) == set()


def test_each_main_function_has_an_example():
    assert {f"mmkit.{name}" for name in MAIN.split()} - set(WITH_EXAMPLES) == set()


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_an_example_runs(name):
    text = inspect.getdoc(PUBLIC[name])
    example = doctest.DocTestParser().get_doctest(text, {"mmkit": mmkit}, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert runner.run(example).failed == 0
