#!/usr/bin/python3
"""Shows a folder as a Mac's disk would: names keep their spelling, and match whatever their case or Unicode form.

Usage: mount-ignoring-case.py BACKING MOUNTPOINT. It needs Debian's python3-fusepy, and ends when it is unmounted.
"""

import os
import sys
import unicodedata
from collections.abc import Callable
from typing import Any

from fusepy import FUSE, Operations  # type: ignore[import-not-found]

STAT = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size", "st_blocks", "st_atime", "st_mtime", "st_ctime")
STATFS = ("f_bsize", "f_frsize", "f_blocks", "f_bfree", "f_bavail", "f_files", "f_ffree", "f_favail", "f_namemax")
BACKING = os.path.abspath(sys.argv[1])


def folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def on_disk(path: str) -> str:
    found = BACKING
    for name in filter(None, path.split("/")):
        if not os.path.lexists(f"{found}/{name}") and os.path.isdir(found):
            name = next((other for other in os.listdir(found) if folded(other) == folded(name)), name)
        found += f"/{name}"
    return found


def passed_on(call: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, path, *rest: call(on_disk(path), *rest)


class IgnoringCase(Operations):  # type: ignore[misc]
    chmod = passed_on(os.chmod)
    chown = passed_on(os.lchown)
    mkdir = passed_on(os.mkdir)
    open = passed_on(os.open)
    readlink = passed_on(os.readlink)
    rmdir = passed_on(os.rmdir)
    unlink = passed_on(os.unlink)

    def getattr(self, path: str, fh: int | None = None) -> dict[str, Any]:
        stat = os.fstat(fh) if fh else os.lstat(on_disk(path))
        return {key: getattr(stat, key) for key in STAT}

    def statfs(self, path: str) -> dict[str, int]:
        return {key: getattr(os.statvfs(BACKING), key) for key in STATFS}

    def readdir(self, path: str, fh: int) -> list[str]:
        return [".", "..", *os.listdir(on_disk(path))]

    def create(self, path: str, mode: int, fi: object = None) -> int:
        return os.open(on_disk(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, path: str, size: int, offset: int, fh: int) -> bytes:
        return os.pread(fh, size, offset)

    def write(self, path: str, data: bytes, offset: int, fh: int) -> int:
        return os.pwrite(fh, data, offset)

    def release(self, path: str, fh: int) -> None:
        os.close(fh)

    def truncate(self, path: str, length: int, fh: int | None = None) -> None:
        os.truncate(fh or on_disk(path), length)

    def utimens(self, path: str, times: tuple[float, float] | None = None) -> None:
        os.utime(on_disk(path), times, follow_symlinks=False)

    def symlink(self, path: str, target: str) -> None:
        os.symlink(target, on_disk(path))

    def link(self, path: str, source: str) -> None:
        os.link(on_disk(source), on_disk(path))

    def rename(self, old: str, new: str) -> None:
        source, target = on_disk(old), on_disk(new)
        os.rename(source, os.path.join(os.path.dirname(target), os.path.basename(new)) if source == target else target)


FUSE(IgnoringCase(), sys.argv[2], use_ino=True, entry_timeout=0, attr_timeout=0, negative_timeout=0)
