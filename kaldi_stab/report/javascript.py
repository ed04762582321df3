"""Turns a numpy formula into JavaScript, so that a page computes with the very code that the command does."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.lib.mixins import NDArrayOperatorsMixin

_TEMPLATES = {
    np.add: "({} + {})",
    np.subtract: "({} - {})",
    np.multiply: "({} * {})",
    np.divide: "({} / {})",
    np.negative: "(- {})",
    np.power: "Math.pow({}, {})",
    np.maximum: "Math.max({}, {})",
    np.minimum: "Math.min({}, {})",
    np.exp: "Math.exp({})",
    np.log: "Math.log({})",
    np.sqrt: "Math.sqrt({})",
    np.floor: "Math.floor({})",
    np.ceil: "Math.ceil({})",
}


class _Expression(NDArrayOperatorsMixin):
    """Stands in for a number, and writes down what is done to it."""

    def __init__(self, source: str) -> None:
        self.source = source

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> "_Expression":
        return _Expression(_TEMPLATES[ufunc].format(*map(_source, operands)))

    def __bool__(self) -> bool:
        raise TypeError("a formula for a page cannot branch on its arguments")


def _source(value: Any) -> str:
    if isinstance(value, _Expression):
        return value.source
    if isinstance(value, tuple):
        return "({" + ", ".join(f"{name}: {_source(part)}" for name, part in value._asdict().items()) + "})"  # type: ignore[attr-defined]
    return json.dumps(float(value))


def javascript(formula: Callable[..., Any], *parameters: str) -> Markup:
    """An arrow function of these parameters. `formula` returns a number, or a NamedTuple, which becomes an object."""
    result = formula(*map(_Expression, parameters))
    return Markup(f"({', '.join(parameters)}) => {_source(result)}")
