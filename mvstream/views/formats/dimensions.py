"""Which of a variable's named dimensions count time, instances and features."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from mvstream.frozen import frozen
from mvstream.views.names import TIME, plain

_SPACE = re.compile(
    r"[ngr]?(x|y|lat(itude)?|lon(g|gitude)?)(dim|c)?|northing|easting|southnorth|westeast"
)
_ACROSS = re.compile(r"x$|^x|lon|easting|westeast|col|width")
_IMAGE = re.compile(r"rows?|col(umn)?s?|lines?|pixels?|height|width")
"""These name the axes of a picture only beside a third one; alone they name those of a matrix."""
_FEATURES = re.compile(
    r"(n|num)?(band|channel|wavelength|wl|frequency|freq|feature|var|variable|component|sensor|"
    r"lev|level|plev|depth)s?"
)


@frozen()
class Layout:
    layers: str | None
    """The dimension along which one view follows another."""
    instances: tuple[str, ...]
    features: tuple[str, ...]
    is_certain: bool = True
    """False if only their order tells instances from features."""


def layout_of(
    dims: Sequence[str],
    variables: Mapping[str, Any],
    asked: Sequence[str] = (),
    transpose: bool = False,
) -> Layout:
    """`asked` are the dimensions of the variable that --ids names, if there is one."""
    asked = [dim for dim in dims if dim in asked]
    layers = next((dim for dim in dims if dim not in asked and is_time(dim, variables)), None)
    rest = [dim for dim in dims if dim != layers]
    space = [dim for dim in rest if _is_space(dim, variables, len(rest))]
    space.sort(key=lambda dim: bool(_ACROSS.search(plain(dim))))  # y first, however it is stored
    unnamed = [dim for dim in rest if not _FEATURES.fullmatch(plain(dim))]
    certain = True
    if asked or len(space) == 2:
        instances = asked or space
    elif layers and not unnamed and len(rest) < 2:  # (time, band): only the times are left
        instances, layers = [layers], None
    elif layers and len(rest) > 2:
        instances = (unnamed or rest)[:2]
    else:
        if len(rest) > 2:  # a stack, as in any other format
            layers, *rest = rest
        candidates = [dim for dim in rest if dim in unnamed] or rest
        instances, certain = [candidates[-1 if transpose else 0]], len(candidates) == 1 or transpose
    features = (dim for dim in dims if dim != layers and dim not in instances)
    return Layout(layers, tuple(instances), tuple(features), certain)


def is_time(name: str, variables: Mapping[str, Any]) -> bool:
    attributes = variables[name].attrs if name in variables else {}
    by_units = " since " in str(attributes.get("units")) or attributes.get("axis") == "T"
    return by_units or bool(TIME.fullmatch(plain(name))) or plain(name) in ("day", "month", "year")


def _is_space(name: str, variables: Mapping[str, Any], count: int) -> bool:
    attributes = variables[name].attrs if name in variables else {}
    by_name = _SPACE.fullmatch(plain(name)) or (count > 2 and _IMAGE.fullmatch(plain(name)))
    return bool(by_name) or attributes.get("axis") in ("X", "Y")
