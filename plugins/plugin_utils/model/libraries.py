"""The controller's libraries, which only some commands need."""

import contextlib
import functools
import importlib
import re
import ssl
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from ...module_utils import versions
from ...module_utils.errors import RefitError

_REQUIREMENTS = Path(__file__).parents[3] / "requirements.txt"


@functools.cache
def require(module: str, library: str | None = None) -> Any:
    """Imports a module, unless its library is missing or older than requirements.txt allows."""
    library = library or module.partition(".")[0]
    floor = dict(re.findall(r"(\S+)>=(\S+)", _REQUIREMENTS.read_text(encoding="utf-8"))).get(library)
    try:
        if not floor or not versions.older(found := metadata.version(library), floor):
            return importlib.import_module(module)
        problem = f"has the Python library {library} {found}, and refit needs {floor} or later"
    except ImportError:
        problem = f"lacks the Python library {library}"
    raise RefitError(f"the controller {problem}. Run: {sys.executable} -m pip install -r {_REQUIREMENTS}")


def preload() -> None:
    """Imports them in Ansible's main process. Each task is a fork, which would otherwise spend a CPU-second on that."""
    for module in (
        "urllib3",
        "kubernetes.client",
        "kubernetes.client.rest",
        "kubernetes.config",
        "kubernetes.utils",
        "tomlkit",
        "cryptography.fernet",
        "cryptography.x509",
    ):
        with contextlib.suppress(RefitError):
            require(module)
    # OpenSSL sets itself up at its first use, in some MiB that the forks can share. Python and cryptography each have a copy of it.
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with contextlib.suppress(RefitError):
        fernet = require("cryptography.fernet").Fernet
        cipher = fernet(fernet.generate_key())
        cipher.decrypt(cipher.encrypt(b""))
