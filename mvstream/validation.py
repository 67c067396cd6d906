"""Check a settings dataclass against its own annotations and field metadata."""

import math
from dataclasses import field, fields
from typing import Any, Literal, get_args, get_origin

from mvstream.errors import SettingsError

Values = Literal["auto", "plain", "counts", "sparse", "links"]
"""The choices of the setting `values`, which both methods have."""


def bounded(default: Any, low: float, high: float = math.inf) -> Any:
    """A numeric field that lies in [low, high]."""
    return field(default=default, metadata={"range": (low, high)})


def validate(settings: Any) -> None:
    """Raise SettingsError for the first field of the wrong type, choice or range."""
    for spec in fields(settings):
        value, allowed = getattr(settings, spec.name), get_args(spec.type) or (spec.type,)
        if get_origin(spec.type) is Literal:
            valid, wanted = value in allowed, " or ".join(map(repr, allowed))
        elif bool in allowed:
            valid, wanted = isinstance(value, bool), "true or false"
        elif value is None and type(None) in allowed:
            continue
        else:
            low, high = spec.metadata["range"]
            kinds, noun = ((int, float), "number") if float in allowed else ((int,), "whole number")
            valid = type(value) in kinds and low <= value <= high and value != math.inf
            span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
            wanted = f"a {noun} {span}"
        if not valid:
            raise SettingsError(f"{spec.name} is {value!r}; it must be {wanted}")
