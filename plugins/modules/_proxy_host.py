#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _proxy_host
short_description: Do one step of a kube-proxy switch on the node
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
options:
  step:
    description: The step.
    type: str
    choices: [baseline, clean_up, stop, start, compare]
    required: true
  details:
    description: What the step needs to know.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Start the node's own kube-proxy
  refit.k8s._proxy_host:
    step: start
    details: {kind: unit}
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.entry import run_module
from ..module_utils.host import Host
from ..module_utils.proxy import baseline, cleanup, own_installation

_STEPS = {
    "baseline": baseline.take,
    "clean_up": cleanup.clean_up,
    "stop": own_installation.stop,
    "start": own_installation.start,
    "compare": baseline.compare,
}


def main() -> None:
    module = AnsibleModule(
        argument_spec={"step": {"type": "str", "choices": list(_STEPS), "required": True}, "details": {"type": "dict", "required": True}}
    )
    run_module(module, lambda options: _STEPS[options["step"]](Host(), options["details"]))


if __name__ == "__main__":
    main()
