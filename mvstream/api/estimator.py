"""What the estimators share: parameters, and the passage of data in and out."""

import functools
import inspect
import os
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import takewhile
from typing import Any, Self, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from mvstream.errors import SettingsError

AnySettings = TypeVar("AnySettings")
Method = TypeVar("Method", bound=Callable[..., Any])

_LOCKS: "WeakKeyDictionary[Estimator, threading.RLock]" = WeakKeyDictionary()
"""Kept apart from the models, since a lock cannot be pickled or copied."""
os.register_at_fork(after_in_child=_LOCKS.clear)  # the threads that held them are not forked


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

    def __sklearn_tags__(self) -> Any:
        """Describe the estimator to scikit-learn, which is the only caller."""
        from sklearn.utils import InputTags, Tags, TargetTags

        inputs = InputTags(sparse=True, allow_nan=True)
        return Tags("clusterer", TargetTags(required=False), input_tags=inputs)


def one_at_a_time(method: Method) -> Method:
    """Make calls that change a model wait for each other, so that none undoes another's work."""

    @functools.wraps(method)
    def locked(model: Estimator, *args: Any, **options: Any) -> Any:
        with _LOCKS.setdefault(model, threading.RLock()):
            return method(model, *args, **options)

    return cast(Method, locked)


def settings_from(
    kind: type[AnySettings], settings: Mapping[str, Any] | None, **parameters: Any
) -> AnySettings:
    """`settings`, overridden by the parameters that are not None."""
    values = {**(settings or {}), **{k: v for k, v in parameters.items() if v is not None}}
    if unknown := sorted(values.keys() - vars(kind()).keys()):
        raise SettingsError(f"{unknown[0]!r} is not a setting; see docs/settings.md")
    return kind(**{k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()})


def pass_on(messages: Iterable[str], category: type[Warning] = UserWarning) -> None:
    """Issue what the command line would print as warnings, from the line that called mvstream."""
    frames = traceback.walk_stack(inspect.currentframe())
    inside = takewhile(lambda pair: pair[0].f_globals.get("__package__") == __package__, frames)
    depth = len(list(inside))
    for message in messages:
        warnings.warn(message, category, stacklevel=depth + 1)
