#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _static_pod_start
short_description: Wait until the runtime runs the new static Pods
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
options:
  node:
    description: The Node's name, with which the name of each static Pod ends.
    type: str
    required: true
  pods:
    description: As M(refit.k8s.static_pod) returns them.
    type: list
    elements: dict
    default: []
  restart_kubelet:
    description: Whether to restart the kubelet first.
    type: bool
    default: false
  timeout:
    description: How long to wait, in seconds.
    type: int
    default: 600
"""

EXAMPLES = r"""
- name: Restart the kubelet
  refit.k8s._static_pod_start:
    node: worker-1
    restart_kubelet: true
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.entry import run_module
from ..module_utils.host import Host
from ..module_utils.static_pod_start import settle


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "node": {"type": "str", "required": True},
            "pods": {"type": "list", "elements": "dict", "default": []},
            "restart_kubelet": {"type": "bool", "default": False},
            "timeout": {"type": "int", "default": 600},
        }
    )
    run_module(module, lambda options: settle(Host(), options))


if __name__ == "__main__":
    main()
