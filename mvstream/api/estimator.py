"""What the estimators share: parameters, and the passage of data in and out."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self, TypeVar

import numpy as np

from mvstream.errors import SettingsError

AnySettings = TypeVar("AnySettings")


@dataclass(eq=False)
class Estimator:
    """The fields of a subclass are its parameters. As in scikit-learn, only `fit` checks them."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name."""
        return {spec.name: getattr(self, spec.name) for spec in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change parameters."""
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise SettingsError(f"{type(self).__name__} has no parameter {unknown[0]!r}")
        vars(self).update(params)
        return self


def settings_from(
    kind: type[AnySettings], settings: Mapping[str, Any] | None, **parameters: Any
) -> AnySettings:
    """`settings`, overridden by the parameters that are not None."""
    values = {**(settings or {}), **{k: v for k, v in parameters.items() if v is not None}}
    if unknown := sorted(values.keys() - vars(kind()).keys()):
        raise SettingsError(f"{unknown[0]!r} is not a setting; see docs/settings.md")
    return kind(**{k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()})


def pass_on(messages: Iterable[str]) -> None:
    """Issue what the command line would print as warnings."""
    for message in messages:
        warnings.warn(message, UserWarning, stacklevel=3)
