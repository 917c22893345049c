"""The project's Django settings, with the lane's own database, Redis and host name."""

import json
import os
import shutil
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

if "LANE_DIR" not in os.environ:
    raise SystemExit("without the lane's variables this could reach your own database: use `ccamctl run -- COMMAND`")

_project = vars(import_module("@MATCH@"))
_settings: dict[str, Any] = {name: value for name, value in _project.items() if name.isupper()}
_databases = _settings.get("DATABASES", {})
_default = _databases.get("default", {})

# Django's own default, which it drops once the list has any entry.
_hosts = _settings.get("ALLOWED_HOSTS") or [".localhost", "127.0.0.1", "[::1]"]
_settings["ALLOWED_HOSTS"] = [*_hosts, os.environ["LANE_HOST"]]

# The lane's variables are the ones that CCAM_LANE_VARS lists: the others may be the user's own.
_lane = {name: os.environ.get(name, "") for name in os.environ.get("CCAM_LANE_VARS", "").split()}

# For each of the user's databases, by its name: what to change so that it is the lane's.
_changes = json.loads(_lane.get("LANE_DATABASES") or "{}")
_nowhere = {"name": "ccam_none", "host": "not-in-project.ccam.invalid"}
_url = urlsplit(_lane.get("DATABASE_URL", ""))
_engine = "mysql" if _url.scheme.startswith(("mysql", "mariadb")) else "postgresql"

# With no database of that name to stand in for, the default one is the lane's main one.
if _lane.get("DB_NAME") and _default.get("NAME") not in (*_changes, _lane["DB_NAME"]):
    _options = dict(parse_qsl(_url.query))
    if "sqlite" in _default.get("ENGINE", "sqlite"):
        _default.update(ENGINE=f"django.db.backends.{_engine}", OPTIONS={})
    _default.update(
        NAME=_lane["DB_NAME"],
        USER=_options.pop("user", unquote(_url.username or "")),
        PASSWORD=_options.pop("password", unquote(_url.password or "")),
        HOST=_options.pop("host", unquote(_url.hostname or "")),
        PORT=_options.pop("port", _url.port or ""),
        OPTIONS={**_default.get("OPTIONS", {}), **_options},
    )

for _database in _databases.values():
    _name = str(_database.get("NAME", ""))
    if _name and "sqlite" not in _database.get("ENGINE", "") and "LANE_DATABASES" in _lane:
        _change = _changes.get(_name, {} if _name.startswith("ccam_") else _nowhere)
        _database.update({key.upper(): value or "" for key, value in _change.items()})
        if _change.get("name") != _name and _database.get("TEST", {}).get("NAME"):
            _database["TEST"]["NAME"] = f"test_{_database['NAME']}"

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


def _own_redis(url: str) -> str:
    parts = urlsplit(url)
    change = _changes.get(f"redis:{parts.path.strip('/') or 0}")
    if change and "host" not in change:
        return parts._replace(path=f"/{change['name']}").geturl()
    if change and change["host"].endswith(".invalid"):
        return f"redis://{change['host']}"
    is_own = any(it["name"] == parts.path.strip("/") for key, it in _changes.items() if key.startswith("redis:"))
    return url if is_own else _lane.get("REDIS_URL", url)


for _holder in [_settings, *_settings.get("CACHES", {}).values()]:
    for _name, _value in _holder.items():
        if isinstance(_value, str) and _value.startswith(("redis://", "rediss://")):
            _holder[_name] = _own_redis(_value)

globals().update(_settings)
