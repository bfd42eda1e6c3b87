#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _visit
short_description: Carry out a list of operations on a node
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
extends_documentation_fragment:
  - refit.k8s.common.root
options:
  operations:
    description: The operations in order, as JSON. They and their results may hold secrets.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Carry out a list of operations on a node
  refit.k8s._visit:
    operations: "[]"
"""

RETURN = r""" # """

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import operations


def main() -> None:
    options = {"root": {"type": "path", "default": "/"}, "operations": {"type": "str", "required": True, "no_log": True}}
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    module.exit_json(**operations.visit(module.params["root"], json.loads(module.params["operations"])))


if __name__ == "__main__":
    main()
