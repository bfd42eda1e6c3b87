"""The files and commands of a node, or the files of a mounted node image."""

import contextlib
import fnmatch
import functools
import glob
import os
import posixpath
import re
import subprocess
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple, TypeVar, cast

from .errors import RefitError
from .texts import readable

# The kubelet's own limit for a manifest; no configuration file comes near it.
MAX_FILE_BYTES = 10 << 20
_MAX_SYMLINKS = 40
_MAX_ERROR_LENGTH = 500
SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_Probe = TypeVar("_Probe", bound=Callable[..., Any])


def remembered(probe: _Probe) -> _Probe:
    """Works out each answer of a function of the host once, for as long as the host is `only_read`. No caller may change the answer."""

    @functools.wraps(probe)
    def ask(host: "Host", *arguments: Any) -> Any:
        if host.answers is None:
            return probe(host, *arguments)
        if (probe, arguments) not in host.answers:
            host.answers[probe, arguments] = probe(host, *arguments)
        return host.answers[probe, arguments]

    return cast(_Probe, ask)


class Host:
    answers: Optional[Dict[Tuple[Any, ...], Any]] = None

    def __init__(self, root: str = "/") -> None:
        if not os.path.isdir(root):
            raise RefitError(f"root {root} is not a folder")
        self.root = os.path.realpath(root)
        self.is_live = self.root == "/"

    @contextlib.contextmanager
    def only_read(self) -> Iterator[None]:
        """For a block that changes nothing and waits for nothing. Many probes ask the same, such as how the kubelet starts."""
        self.answers = {}
        try:
            yield
        finally:
            self.answers = None

    def resolve(self, path: str, follow: bool = True) -> str:
        """The path without symlinks, as the node sees it. Neither a link nor `..` leads out of the root."""
        remaining = path.split("/")
        resolved = "/"
        links = 0
        while remaining:
            candidate, target = self._step(resolved, remaining.pop(0))
            if target and (follow or remaining):
                links += 1
                if links > _MAX_SYMLINKS:
                    raise RefitError(f"{path} is a symlink loop")
                remaining = target.split("/") + remaining
                resolved = "/" if target.startswith("/") else resolved
            else:
                resolved = candidate
        return resolved

    def locate(self, path: str, follow: bool = True) -> str:
        """Where this process finds the node's path."""
        return self._outside(self.resolve(path, follow))

    def exists(self, path: str) -> bool:
        return os.path.exists(self.locate(path))

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self.locate(path))

    def is_script(self, path: str) -> bool:
        if not os.path.isfile(self.locate(path)):
            return False
        with open(self.locate(path), "rb") as stream:
            return stream.read(2) == b"#!"

    def read(self, path: str) -> Optional[bytes]:
        """None where there is no such file."""
        located = self.locate(path)
        if not os.path.isfile(located):
            return None
        if os.path.getsize(located) > MAX_FILE_BYTES:
            raise RefitError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, the most that refit reads")
        with open(located, "rb") as stream:
            return stream.read()

    def text(self, path: str) -> str:
        return readable(self.read(path))

    def names(self, folder: str) -> List[str]:
        """Of all that is in a folder, broken links too."""
        return os.listdir(self.locate(folder)) if self.is_folder(folder) else []

    def listing(self, folder: str, suffix: str = "") -> List[str]:
        """Sorted paths of a folder's files, without those whose name starts with a dot."""
        if not self.is_folder(folder):
            return []
        names = sorted(name for name in os.listdir(self.locate(folder)) if name.endswith(suffix) and not name.startswith("."))
        return [posixpath.join(folder, name) for name in names if os.path.isfile(self.locate(posixpath.join(folder, name)))]

    def walk(self, folder: str, suffix: str) -> List[str]:
        """Paths of the files in and below a folder, in the order of Go's filepath.WalkDir. Like that, it enters no linked folder."""
        found = []
        for name in sorted(os.listdir(self.locate(folder))) if self.is_folder(folder) else []:
            path = posixpath.join(folder, name)
            if self.is_folder(path) and not os.path.islink(self.locate(path, follow=False)):
                found += self.walk(path, suffix)
            elif name.endswith(suffix):
                found.append(path)
        return found

    def glob(self, pattern: str) -> List[str]:
        """Sorted paths of the files that match."""
        found = [""]
        for part in pattern.strip("/").split("/"):
            if glob.has_magic(part):
                folders = [folder for folder in found if self.is_folder(folder)]
                found = [f"{folder}/{name}" for folder in folders for name in sorted(fnmatch.filter(os.listdir(self.locate(folder)), part))]
            else:
                found = [f"{folder}/{part}" for folder in found]
        return [path for path in found if os.path.isfile(self.locate(path))]

    def has_program(self, name: str) -> bool:
        return any(self.exists(f"{folder}/{name}") for folder in SEARCH_PATH.split(":"))

    def boot_id(self) -> Optional[str]:
        return self.text("/proc/sys/kernel/random/boot_id").strip() or None

    def processes(self, pattern: str) -> List[str]:
        """The /proc folders of the processes whose name matches. The kernel cuts a name to 15 characters."""
        found = []
        entries = os.listdir(self._outside("/proc")) if self.is_folder("/proc") else []
        for folder in (f"/proc/{entry}" for entry in entries if entry.isdigit()):
            with contextlib.suppress(OSError), open(self._outside(f"{folder}/comm"), "rb") as comm:
                if fnmatch.fnmatchcase(readable(comm.read()).strip(), pattern):
                    found.append(folder)
        return found

    def is_own_process(self, folder: str) -> bool:
        """Whether it is this user's, and sees the node's files. Any user can give a process any name, and a container has its own paths."""
        outside = self._outside(folder)
        return os.stat(outside).st_uid == os.geteuid() and os.path.samefile(f"{outside}/root", self.root)

    def run(
        self, *command: str, timeout: int = 600, folder: Optional[str] = None, variables: Optional[Dict[str, str]] = None, feed: str = ""
    ) -> str:
        shown = " ".join(command)
        if not self.is_live:
            raise RefitError(f"`{shown}` cannot be run in a mounted image")
        environment = dict(os.environ, LC_ALL="C", PATH=SEARCH_PATH, **(variables or {}))
        try:
            done = subprocess.run(
                command,
                input=feed.encode(),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                cwd=folder,
                timeout=timeout,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RefitError(f"`{shown}` failed: {error}") from None
        if done.returncode:
            raise RefitError(f"`{shown}` exited with {done.returncode}: {_last_words(readable(done.stderr).strip())}")
        return readable(done.stdout)

    @remembered
    def output(self, *command: str) -> str:
        """For probes: empty where the command is missing, fails or may not be run."""
        try:
            return self.run(*command, timeout=60)
        except RefitError:
            return ""

    @remembered
    def _step(self, folder: str, name: str) -> Tuple[str, Optional[str]]:
        """Returns the path of a name in a resolved folder, with its target if it is a link."""
        if name in ("", ".", ".."):
            return posixpath.dirname(folder) if name == ".." else folder, None
        path = f"{folder.rstrip('/')}/{name}"
        return path, os.readlink(self._outside(path)) if os.path.islink(self._outside(path)) else None

    def _outside(self, resolved: str) -> str:
        return self.root.rstrip("/") + resolved


def _last_words(text: str) -> str:
    """Returns the end of a long text, in whole words. The password in half a URL could not be told, and would not be masked."""
    return text if len(text) <= _MAX_ERROR_LENGTH else re.sub(r"^\S*\s*", "", text[-_MAX_ERROR_LENGTH:])
