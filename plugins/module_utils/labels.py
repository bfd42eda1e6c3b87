"""SELinux labels for new paths."""

from .host import Host
from .path_state import State

_KINDS = {"file": "file", "folder": "dir", "symlink": "lnk_file"}


def has_selinux(host: Host) -> bool:
    """A kernel without AppArmor mounts selinuxfs even with no policy, and then labels everything `kernel`."""
    return host.exists("/sys/fs/selinux/enforce") and host.text("/proc/self/attr/current").strip("\0\n") != "kernel"


def with_default(host: Host, path: str, state: State) -> State:
    """Returns the state with the label that the policy asks for at this path. The kernel would only pass on the folder's."""
    if state.get("label") or state["type"] == "absent" or not host.is_live or not has_selinux(host):
        return state
    label = host.run("matchpathcon", "-n", "-m", _KINDS[state["type"]], path).strip()
    # The policy may say <<none>>.
    return dict(state, label=label) if ":" in label else state
