#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _node_write
short_description: Write files through the journal
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
extends_documentation_fragment:
  - refit.k8s.common.root
options:
  run:
    description: The run that writes.
    type: str
    required: true
  migration:
    description: The migration that writes.
    type: str
    required: true
  changes:
    description: The writes, in order.
    type: list
    elements: dict
    required: true
    suboptions:
      path:
        description: The file or folder.
        type: str
        required: true
      content:
        description: In base64. Without it, the path is a folder.
        type: str
      mode:
        description: By default it stays.
        type: int
      gid:
        description: By default it stays.
        type: int
      label:
        description: The SELinux label. By default it stays.
        type: str
      remove:
        description: Whether to remove the file, or the folder if it is empty.
        type: bool
      variables:
        description: The variables to set, where the file is GRUB's environment block.
        type: dict
      shared:
        description: Whether the file is containerd's config, which two migrations edit.
        type: bool
      replaces:
        description: The SHA-256 that the file must still have, or V(absent).
        type: str
  origin:
    description: What the node ran before this migration.
    type: str
  loader:
    description: The bootloader whose entries are to be generated and read back afterwards.
    type: str
"""

EXAMPLES = r"""
- name: Write files through the journal
  refit.k8s._node_write:
    run: example
    migration: cgroup
    changes: []
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import changes
from ..module_utils.entry import run_module
from ..module_utils.host import Host

_CHANGE = {
    "path": {"type": "str", "required": True},
    "content": {"type": "str", "no_log": True},
    "mode": {"type": "int"},
    "gid": {"type": "int"},
    "label": {"type": "str"},
    "remove": {"type": "bool"},
    "variables": {"type": "dict"},
    "shared": {"type": "bool"},
    "replaces": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "root": {"type": "path", "default": "/"},
            "run": {"type": "str", "required": True},
            "migration": {"type": "str", "required": True},
            "changes": {"type": "list", "elements": "dict", "required": True, "options": _CHANGE},
            "origin": {"type": "str"},
            "loader": {"type": "str"},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda options: changes.apply(Host(options.pop("root")), check_mode=module.check_mode, **options))


if __name__ == "__main__":
    main()
