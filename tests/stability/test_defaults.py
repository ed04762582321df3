from importlib import import_module
from inspect import signature

import pytest

from kaldi_stab import api


@pytest.mark.parametrize("command", ["stability", "plan", "similarity"])
def test_the_command_line_and_python_have_the_same_numeric_defaults(command):
    """The command line spells them out, since importing the analysis would slow --help."""
    typed = signature(getattr(import_module(f"kaldi_stab.cli.{command}"), command)).parameters
    called = signature(getattr(api, command)).parameters
    numbers = {name: option.default for name, option in called.items() if isinstance(option.default, float)}
    assert numbers
    assert numbers == {name: typed[name].default for name in numbers}
