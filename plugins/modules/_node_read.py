#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _node_read
short_description: Read a node's facts and files, secrets included
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
extends_documentation_fragment:
  - refit.k8s.common.root
options:
  subjects:
    description: The probes to run.
    type: list
    elements: str
    required: true
  paths:
    description: More files or folders to read.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Read a node's facts and files, secrets included
  refit.k8s._node_read:
    subjects: [system]
    paths: []
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.entry import run_module
from ..module_utils.host import Host
from ..module_utils.probes import node


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "root": {"type": "path", "default": "/"},
            "subjects": {"type": "list", "elements": "str", "required": True},
            "paths": {"type": "list", "elements": "str", "required": True},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda options: node.read(Host(options["root"]), options["subjects"], options["paths"]))


if __name__ == "__main__":
    main()
