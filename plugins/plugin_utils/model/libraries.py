"""The controller's libraries, loaded when first needed: each task is a fork that pays for its own imports."""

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
