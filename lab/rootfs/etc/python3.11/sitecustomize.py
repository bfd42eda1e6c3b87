"""Caches the bytecode of zipped modules. Under emulation, compiling Ansible's payload again is most of a module run."""

import contextlib
import hashlib
import marshal
import os
import zipimport

_FOLDER = f"/var/tmp/bytecode-{os.geteuid()}"
_compile = zipimport._compile_source


def _compile_once(name, source):
    path = f"{_FOLDER}/{hashlib.sha1(source).hexdigest()}"
    with contextlib.suppress(OSError, EOFError, ValueError), open(path, "rb") as cached:
        return marshal.loads(cached.read())
    code = _compile(name, source)
    os.makedirs(_FOLDER, exist_ok=True)
    with open(path, "wb") as cached:
        cached.write(marshal.dumps(code))
    return code


zipimport._compile_source = _compile_once
