#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _node_services
short_description: Stop the kubelet and all Pods, or start containerd and the kubelet
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
options:
  state:
    description: What to do.
    type: str
    choices: [stopped, runtime_restarted, started]
    required: true
  node:
    description: When stopping, the Node that this host is.
    type: dict
  goal:
    description: What the node is to run, by migration. If another hierarchy is mounted, stopping asks for a reboot.
    type: dict
    default: {}
  undoing:
    description: When stopping, whether this is for a restore or a rollback.
    type: bool
    default: false
  timeout:
    description: How long to wait for CRI, in seconds.
    type: int
    default: 120
"""

EXAMPLES = r"""
- name: Stop the kubelet and all Pods, or start containerd and the kubelet
  refit.k8s._node_services:
    state: started
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import services
from ..module_utils.entry import run_module
from ..module_utils.host import Host


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["stopped", "runtime_restarted", "started"], "required": True},
            "node": {"type": "dict"},
            "goal": {"type": "dict", "default": {}},
            "undoing": {"type": "bool", "default": False},
            "timeout": {"type": "int", "default": 120},
        }
    )
    if module.params["state"] == "stopped":
        run_module(module, lambda options: services.stop(Host(), options))
    elif module.params["state"] == "runtime_restarted":
        run_module(module, lambda options: services.restart_runtime(Host(), options["timeout"], options["goal"]["containerd"]))
    else:
        run_module(module, lambda options: services.start(Host(), options["timeout"]))


if __name__ == "__main__":
    main()
