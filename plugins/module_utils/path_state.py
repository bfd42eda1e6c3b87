"""What is at a path (a file, a folder, a symlink or nothing), and how to put something else there atomically."""

import contextlib
import errno
import hashlib
import os
import shutil
import stat
from typing import Any, BinaryIO, Dict, Optional

from .errors import RefitError

State = Dict[str, Any]
ABSENT: State = {"type": "absent"}
_SELINUX_LABEL = "security.selinux"


def sha256_of(stream: BinaryIO) -> str:
    digest = hashlib.sha256()
    for block in iter(lambda: stream.read(1 << 20), b""):
        digest.update(block)
    return digest.hexdigest()


def capture(located: str) -> State:
    try:
        status = os.lstat(located)
    except (FileNotFoundError, NotADirectoryError):
        return dict(ABSENT)
    if stat.S_ISLNK(status.st_mode):
        return {"type": "symlink", "target": os.readlink(located)}
    state: State = {"mode": stat.S_IMODE(status.st_mode), "uid": status.st_uid, "gid": status.st_gid, "label": _label(located)}
    if stat.S_ISDIR(status.st_mode):
        return dict(state, type="folder")
    if not stat.S_ISREG(status.st_mode):
        raise RefitError(f"{located} is no file, folder or symlink")
    with open(located, "rb") as stream:
        return dict(state, type="file", sha256=sha256_of(stream))


def same_content(one: State, other: State) -> bool:
    return all(one.get(key) == other.get(key) for key in ("type", "sha256", "target"))


def put(located: str, state: State, content: Optional[BinaryIO] = None) -> None:
    """A crash leaves the old or the new state, and at most a temporary name that the next call clears."""
    folder, name = os.path.split(located)
    # The kubelet skips names that start with a dot, and no `*.conf` pattern matches this one.
    temporary = os.path.join(folder, f".{name}.refit-new")
    _remove(temporary)
    if state["type"] == "absent":
        _remove(located)
    elif state["type"] == "folder" and os.path.isdir(located):
        _set_attributes(located, state)
    else:
        try:
            _create(temporary, state, content)
            os.rename(temporary, located)
        finally:
            _remove(temporary)
    if os.path.isdir(folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _create(located: str, state: State, content: Optional[BinaryIO]) -> None:
    if state["type"] == "symlink":
        os.symlink(state["target"], located)
    elif content is None:
        os.mkdir(located, 0o700)
        _set_attributes(located, state)
    else:
        with open(os.open(located, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            shutil.copyfileobj(content, stream, 1 << 20)
            stream.flush()
            _set_attributes(located, state)
            os.fsync(stream.fileno())


def _remove(located: str) -> None:
    """Leaves a folder that someone else has put files in."""
    try:
        if os.path.isdir(located) and not os.path.islink(located):
            os.rmdir(located)
        else:
            os.unlink(located)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
            raise


def _set_attributes(located: str, state: State) -> None:
    os.chown(located, state.get("uid", -1), state.get("gid", -1))
    os.chmod(located, state["mode"])
    if state.get("label") and state["label"] != _label(located):
        os.setxattr(located, _SELINUX_LABEL, state["label"].encode() + b"\0")


def _label(located: str) -> Optional[str]:
    with contextlib.suppress(OSError):
        return os.getxattr(located, _SELINUX_LABEL).rstrip(b"\0").decode()
    return None
