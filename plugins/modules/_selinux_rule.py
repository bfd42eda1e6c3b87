#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _selinux_rule
short_description: Keep static Pods' host files readable to containers through a relabel
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
options:
  run:
    description: The run that writes.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Add the rule
  refit.k8s._selinux_rule:
    run: example
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import selinux
from ..module_utils.entry import run_module
from ..module_utils.host import Host


def main() -> None:
    module = AnsibleModule(argument_spec={"run": {"type": "str", "required": True}}, supports_check_mode=True)
    run_module(module, lambda options: selinux.add_rule(Host(), options["run"], module.check_mode))


if __name__ == "__main__":
    main()
