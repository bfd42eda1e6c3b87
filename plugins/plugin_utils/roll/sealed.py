"""The files in which a run's tasks keep what they share. They hold secrets, so they are sealed with a key that is never stored."""

import base64
import os
import pickle
from pathlib import Path
from typing import Any

from ..model.libraries import require
from ..model.work import OutsideFault

# Ansible's main process imports this before its first fork. So all its tasks have the key, and it ends with them, however they end.
_KEY = base64.urlsafe_b64encode(os.urandom(32))


def write(path: Path, value: object) -> None:
    partial = path.with_name(f"{path.name}.new")
    try:
        partial.write_bytes(_cipher().encrypt(pickle.dumps(value)))
        os.replace(partial, path)
    except OSError as error:
        raise OutsideFault(f"the controller cannot write in its temporary folder {path.parent}: {error.strerror}") from None


def read(path: Path) -> Any:
    """Returns None where nothing has been written."""
    return pickle.loads(_cipher().decrypt(path.read_bytes())) if path.exists() else None


def _cipher() -> Any:
    return require("cryptography.fernet").Fernet(_KEY)
