"""The controller's libraries, which only some commands need."""

import contextlib
import importlib
import sys
from typing import Any

from ...module_utils.errors import RefitError


def require(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise RefitError(
            f"the controller lacks the Python library {name.split('.')[0]}. Run: {sys.executable} -m pip install kubernetes tomlkit"
        ) from None


def preload() -> None:
    """Imports them in Ansible's main process. Each task is a fork, which would otherwise spend a CPU-second on that."""
    for name in ("kubernetes.client.rest", "kubernetes.config", "tomlkit"):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
