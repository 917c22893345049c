"""The project's Django settings, with the lane's own database, Redis and host name."""

import os
import shutil
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

if "LANE_DIR" not in os.environ:
    raise SystemExit("without the lane's variables this could reach your own database: use `ccamctl run -- COMMAND`")

_project = vars(import_module("@SETTINGS@"))
_settings: dict[str, Any] = {name: value for name, value in _project.items() if name.isupper()}
_databases = _settings.get("DATABASES", {})
_default = _databases.get("default", {})

# Django's own default, which it drops once the list has any entry.
_hosts = _settings.get("ALLOWED_HOSTS") or [".localhost", "127.0.0.1", "[::1]"]
_settings["ALLOWED_HOSTS"] = [*_hosts, os.environ["LANE_HOST"]]

# The lane's variables are the ones that CCAM_LANE_VARS lists: the others may be the user's own.
_lane = {name: os.environ.get(name, "") for name in os.environ.get("CCAM_LANE_VARS", "").split()}

if _lane.get("DB_NAME"):
    _url = urlsplit(_lane["DATABASE_URL"])
    _options = dict(parse_qsl(_url.query))
    if "sqlite" in _default.get("ENGINE", "sqlite"):
        _default.update(ENGINE="django.db.backends.postgresql", OPTIONS={})
    _default.update(
        NAME=_lane["DB_NAME"],
        USER=_options.pop("user", unquote(_url.username or "")),
        PASSWORD=_options.pop("password", unquote(_url.password or "")),
        HOST=_options.pop("host", unquote(_url.hostname or "")),
        PORT=_options.pop("port", _url.port or ""),
        OPTIONS={**_default.get("OPTIONS", {}), **_options},
    )
elif "DB_NAME" in _lane:
    _default.clear()

for _alias, _database in _databases.items():
    if "sqlite" in _database.get("ENGINE", "") and "memory" not in str(_database["NAME"]):
        _folder = Path(os.environ["LANE_DIR"], ".ccam", "data")
        _file = _folder / f"{_alias}.sqlite3"
        if not _file.exists():
            _folder.mkdir(parents=True, exist_ok=True)
            (_folder / ".gitignore").write_text("*\n")
            if Path(_database["NAME"]).is_file():
                shutil.copyfile(_database["NAME"], _file)
        _database["NAME"] = _file

if _lane.get("REDIS_URL"):
    for _holder in [_settings, *_settings.get("CACHES", {}).values()]:
        for _name, _value in _holder.items():
            if isinstance(_value, str) and _value.startswith(("redis://", "rediss://")):
                _holder[_name] = _lane["REDIS_URL"]

DATABASE_IS_SHARED = not _lane.get("DB_NAME") and "sqlite" not in _default.get("ENGINE", "")
globals().update(_settings)
