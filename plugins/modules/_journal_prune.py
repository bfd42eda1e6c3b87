#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _journal_prune
short_description: Delete a node's backups and staged files
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
options:
  migrations:
    description: Whose backups to delete.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Delete a node's backups and staged files
  refit.k8s._journal_prune:
    migrations: [containerd]
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.entry import run_module
from ..module_utils.host import Host
from ..module_utils.restore import prune


def main() -> None:
    module = AnsibleModule(argument_spec={"migrations": {"type": "list", "elements": "str", "required": True}}, supports_check_mode=True)
    run_module(module, lambda options: prune(Host(), options["migrations"], module.check_mode))


if __name__ == "__main__":
    main()
