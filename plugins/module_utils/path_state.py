"""What is at a path (a file, a folder, a symlink or nothing), and how to put something else there atomically."""

import contextlib
import errno
import hashlib
import os
import shutil
import stat
from typing import Any, BinaryIO, Dict, Optional

from . import xattrs
from .errors import RefitError
from .texts import decode, encode

State = Dict[str, Any]
ABSENT: State = {"type": "absent"}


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
    state: State = {"uid": status.st_uid, "gid": status.st_gid, "label": _label(located), "xattrs": xattrs.read(located)}
    if stat.S_ISLNK(status.st_mode):
        return dict(state, type="symlink", target=os.readlink(located))
    state["mode"] = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return dict(state, type="folder")
    if not stat.S_ISREG(status.st_mode):
        raise RefitError(f"{located} is no file, folder or symlink")
    with open(located, "rb") as stream:
        return dict(state, type="file", sha256=sha256_of(stream))


def same_content(one: State, other: State) -> bool:
    return all(one.get(key) == other.get(key) for key in ("type", "sha256", "target"))


def is_as(located: str, state: State) -> bool:
    """Whether the path has this content. A program that refit has added is not read for that."""
    return not os.path.lexists(located) if state["type"] == ABSENT["type"] else same_content(capture(located), state)


def with_content(state: State, sha256: str) -> State:
    """Returns a file's state with that content, and so without the attributes that are bound to another."""
    result = dict(state, sha256=sha256)
    if "xattrs" in state and sha256 != state.get("sha256"):
        result["xattrs"] = xattrs.for_other_content(state["xattrs"])
    return result


def put(located: str, state: State, content: Optional[BinaryIO] = None) -> None:
    """A crash leaves the old or the new state, and at most a temporary name that the next call clears.

    A state without `xattrs` is that of a new path, which inherits its folder's default ACL.
    """
    _remove(_temporary(located))
    if state["type"] == "absent":
        _remove(located)
    elif state["type"] == "folder" and os.path.isdir(located):
        _set_attributes(os.path.realpath(located), state, located)
    else:
        try:
            _create(located, state, content)
            os.rename(_temporary(located), located)
        finally:
            _remove(_temporary(located))
    _sync_folder_of(located)


def leave(located: str) -> None:
    """Takes the place of `put` where the state is there already, since an earlier call may have been cut short."""
    _remove(_temporary(located))
    _sync_folder_of(located)


def _temporary(located: str) -> str:
    folder, name = os.path.split(located)
    # The kubelet skips names that start with a dot, and no `*.conf` pattern matches this one.
    return os.path.join(folder, f".{name}.refit-new")


def _sync_folder_of(located: str) -> None:
    folder = os.path.dirname(located)
    if os.path.isdir(folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _create(located: str, state: State, content: Optional[BinaryIO]) -> None:
    """Makes the state under the path's temporary name."""
    temporary = _temporary(located)
    if state["type"] == "symlink":
        os.symlink(state["target"], temporary)
        _set_attributes(temporary, state, located)
    elif content is None:
        os.mkdir(temporary, 0o700)
        _set_attributes(temporary, state, located)
    else:
        with open(os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "w+b") as stream:
            shutil.copyfileobj(content, stream, 1 << 20)
            stream.flush()
            # The state may have been captured with another content.
            if any(name in xattrs.OF_CONTENT for name in state.get("xattrs", {})):
                stream.seek(0)
                state = with_content(state, sha256_of(stream))
            _set_attributes(temporary, state, located)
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


def _set_attributes(located: str, state: State, shown: str) -> None:
    """The order matters: a new owner clears capabilities, and the mode has the last word on an ACL's mask."""
    os.chown(located, state.get("uid", -1), state.get("gid", -1), follow_symlinks=False)
    if "xattrs" in state:
        xattrs.replace(located, state["xattrs"], shown)
    if state["type"] != "symlink":
        os.chmod(located, state["mode"])
    if state.get("label") and state["label"] != _label(located):
        os.setxattr(located, xattrs.SELINUX_LABEL, encode(state["label"]) + b"\0", follow_symlinks=False)


def _label(located: str) -> Optional[str]:
    with contextlib.suppress(OSError):
        return decode(os.getxattr(located, xattrs.SELINUX_LABEL, follow_symlinks=False).rstrip(b"\0"))
    return None
