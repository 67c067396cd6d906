"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which for all of ours would be an
eighth of a small update. Here only `__init__` is compiled, and the classes share the others.
"""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(*, eq: bool = True, kw_only: bool = False) -> Callable[[Class], Class]:
    """As `dataclass(frozen=True)`. A class that holds arrays needs `eq=False`."""

    def define(cls: Class) -> Class:
        dataclass(repr=False, eq=False, kw_only=kw_only)(cls)
        for name, method in (_GUARDS | (_COMPARISONS if eq else {})).items():
            if name not in vars(cls):
                setattr(cls, name, method)
        return cls

    return define


def _set_once(self: Any, name: str, value: object) -> None:
    if name in vars(self) or name not in self.__dataclass_fields__:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    vars(self)[name] = value


def _refuse_deletion(_self: Any, name: str) -> None:
    raise FrozenInstanceError(f"cannot delete field {name!r}")


def _described(self: Any) -> str:
    parts = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self))
    return f"{type(self).__qualname__}({', '.join(parts)})"


def _values(self: Any) -> tuple[object, ...]:
    return tuple(getattr(self, each.name) for each in fields(self))


_GUARDS: dict[str, Callable[..., object]] = {
    "__setattr__": _set_once,
    "__delattr__": _refuse_deletion,
    "__repr__": _described,
}
_COMPARISONS: dict[str, Callable[..., object]] = {
    "__eq__": lambda self, other: type(other) is type(self) and _values(self) == _values(other),
    "__hash__": lambda self: hash(_values(self)),
}
