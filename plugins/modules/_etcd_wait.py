#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _etcd_wait
short_description: Wait until the node's etcd member is healthy
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
extends_documentation_fragment:
  - refit.k8s.common.etcd
options:
  spare:
    description: Also wait until the others keep quorum without it.
    type: bool
    default: false
  timeout:
    description: How long to wait, in seconds.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Wait until the node's etcd member is healthy
  refit.k8s._etcd_wait:
    timeout: 600
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import etcd
from ..module_utils.entry import run_module
from ..module_utils.host import Host


def main() -> None:
    options = {"spare": {"type": "bool", "default": False}, "timeout": {"type": "int", "required": True}, **etcd.CONNECTION_OPTIONS}
    run_module(AnsibleModule(argument_spec=options), lambda options: etcd.wait_until_healthy(Host(), options))


if __name__ == "__main__":
    main()
