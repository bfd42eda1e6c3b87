"""HAProxy, as the one address of a control plane on several nodes."""

from . import debian, process
from .layout import GATEWAY, state_dir
from .scenario import MACHINES

ENDPOINT = f"{GATEWAY}:6443"
IS_NEEDED = len(MACHINES) > 1 and MACHINES[0].is_control_plane
_CONFIG = f"""
defaults
  mode tcp
  option redispatch 1
  timeout connect 2s
  timeout check 10s
  timeout client 1h
  timeout server 1h
listen api
  bind {ENDPOINT}
  balance roundrobin
  option httpchk GET /readyz
  default-server check check-ssl verify none inter 2s fall 2 rise 1 on-marked-down shutdown-sessions
"""


def install() -> None:
    debian.install({"haproxy": "haproxy"})


def start() -> None:
    config = state_dir() / "haproxy.cfg"
    config.write_text(_CONFIG + "".join(f"  server {machine.host} {machine.address}:6443\n" for machine in MACHINES))
    process.start(state_dir(), "balancer", "haproxy", "-f", config)
