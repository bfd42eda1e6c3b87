"""Caches the bytecode of zipped modules. Under emulation, compiling Ansible's payload again is most of a module run."""

import hashlib
import marshal
import os
import zipimport

_FOLDER = f"/var/tmp/bytecode-{os.geteuid()}"
_compile = zipimport._compile_source


def _compile_once(name, source):
    path = f"{_FOLDER}/{hashlib.sha1(source).hexdigest()}"
    try:
        with open(path, "rb") as cached:
            return marshal.loads(cached.read())
    except (OSError, EOFError, ValueError):
        code = _compile(name, source)
    os.makedirs(_FOLDER, exist_ok=True)
    with open(path, "wb") as cached:
        cached.write(marshal.dumps(code))
    return code


zipimport._compile_source = _compile_once
