"""`--config FILE`: flat TOML whose keys are a command's options or the fields of its settings."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

from mvstream.cli.options import PATH
from mvstream.errors import MissingFileError, SettingsError

Command = TypeVar("Command", bound=Callable[..., Any])


def config_option(settings: type[Any]) -> Callable[[Command], Command]:
    """Add `--config`, and give the command `configured`: the file's values for `settings`.

    A key that names an option becomes that option's default, so flags win. Only the other keys
    reach `configured`. Build the settings with `Settings(**configured, **given(seed=seed))`.
    """

    def load(ctx: click.Context, own: click.Parameter, path: Path | None) -> dict[str, Any]:
        if path is None or ctx.resilient_parsing:
            return {}
        options = {
            _plain(flag): option
            for option in ctx.command.params
            if isinstance(option, click.Option) and option is not own
            for flag in option.opts
        }
        names = [spec.name for spec in fields(settings)]
        defaults: dict[str, Any] = {}
        configured: dict[str, Any] = {}
        try:
            for key, value in _read(path).items():
                if option := options.get(_plain(key)):
                    _set_once(defaults, str(option.name), _as_typed(ctx, option, key, value))
                elif _plain(key) in names:
                    _set_once(configured, _plain(key), value)
                else:
                    raise SettingsError(_unknown(key, value, [*names, *options]))
            settings(**configured)
        except SettingsError as error:
            raise SettingsError(f"{path}: {error}") from None
        ctx.default_map = defaults
        return configured

    return click.option(
        "--config",
        "configured",
        type=PATH,
        metavar="FILE",
        is_eager=True,
        callback=load,
        help="TOML file of options and settings. Flags win.",
    )


def given(**options: Any) -> dict[str, Any]:
    """The options that have a value."""
    return {name: value for name, value in options.items() if value is not None}


def _plain(key: str) -> str:
    return key.lstrip("-").replace("-", "_")


def _read(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise MissingFileError(f"{path}: {error.strerror}; check the path to --config") from None
    except UnicodeDecodeError:
        raise SettingsError("not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f'not TOML: {error}; write `key = 1` or `key = "text"`') from None


def _set_once(values: dict[str, Any], name: str, value: Any) -> None:
    if name in values:
        raise SettingsError(f"{name} is set twice, under two spellings; remove one")
    values[name] = value


def _as_typed(ctx: click.Context, option: click.Option, key: str, value: Any) -> Any:
    """The value as it would be typed after the flag, so that 2.5 is not cut down to a count."""
    items = value if option.multiple and isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        raise SettingsError(f"{key} is {value!r}; it must be a single value")
    typed = [str(item) for item in items] if option.multiple else str(value)
    try:
        option.type_cast_value(ctx, typed)
    except click.BadParameter as error:
        raise SettingsError(f"{key}: {error.message}") from None
    return typed


def _unknown(key: str, value: Any, known: list[str]) -> str:
    from difflib import get_close_matches

    if isinstance(value, dict):
        return f"unknown key [{key}]; the file has no sections, so remove that line"
    if close := get_close_matches(_plain(key).lower(), known, n=1):
        return f"unknown key {key!r}; did you mean {close[0]!r}?"
    return f"unknown key {key!r}; the keys are {', '.join(sorted(set(known)))}"
