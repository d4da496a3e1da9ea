"""The settings of a home: flags win over the environment, which wins over ``expander.toml``.

``reach`` in the table ``[rewrite]`` is ``EXPANDER_REWRITE_REACH`` in the environment. A key that
is not known is refused, wherever it stands, so that a typing mistake never passes for a setting.
"""

import difflib
import os
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from expander.settings.clusters import ClusterSettings
from expander.settings.rewrite import RewriteSettings
from expander.settings.serve import ServeSettings
from expander.settings.train import TrainSettings
from indexer.errors import UserError
from indexer.home import Home


class Settings(msgspec.Struct, frozen=True):
    train: TrainSettings = TrainSettings()
    clusters: ClusterSettings = ClusterSettings()
    rewrite: RewriteSettings = RewriteSettings()
    serve: ServeSettings = ServeSettings()


def load_settings(home: Home, flags: Mapping[str, Mapping[str, Any]] | None = None) -> Settings:
    """Read the settings. ``flags`` is keyed like the file; a flag that is None was not given."""
    given_flags = {
        section: {key: value for key, value in values.items() if value is not None}
        for section, values in (flags or {}).items()
    }
    merged: dict[str, dict[str, Any]] = {section: {} for section in Settings.__struct_fields__}
    for origin, tables in (
        (str(home.settings_file), _from_file(home)),
        ("the environment", _from_environment()),
        ("the command line", given_flags),
    ):
        _check(tables, origin)
        for section, values in tables.items():
            merged[section].update(values)
    return msgspec.convert(merged, Settings, strict=False)


def _from_file(home: Home) -> dict[str, Any]:
    if not home.settings_file.exists():
        return {}
    try:
        return tomllib.loads(home.settings_file.read_text("utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{home.settings_file} is not valid TOML in UTF-8: {error}") from error


def _from_environment() -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for section in Settings.__struct_fields__:
        prefix = f"EXPANDER_{section.upper()}_"
        for name, value in os.environ.items():
            if name.startswith(prefix) and value:
                key = name.removeprefix(prefix).lower()
                is_list = isinstance(getattr(getattr(Settings(), section), key, None), tuple)
                items = [item.strip() for item in value.split(",")]
                tables.setdefault(section, {})[key] = items if is_list else value
    return tables


def _check(tables: Mapping[str, Any], origin: str) -> None:
    _refuse_unknown(tables, Settings.__struct_fields__, origin)
    for section, values in tables.items():
        if isinstance(values, Mapping):
            known = getattr(Settings(), section).__struct_encode_fields__
            _refuse_unknown(values, known, f"[{section}] of {origin}")
    try:
        msgspec.convert(tables, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"A setting in {origin} is wrong: {error}".replace("$.", "")) from error


def _refuse_unknown(keys: Iterable[str], known: tuple[str, ...], place: str) -> None:
    for key in keys:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, n=1)
            mend = f"Did you mean `{close[0]}`?" if close else f"Known: {', '.join(known)}."
            raise UserError(f"Unknown setting `{key}` in {place}. {mend}")
