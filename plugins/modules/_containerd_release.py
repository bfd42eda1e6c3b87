#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _containerd_release
short_description: Unpack and install a containerd tarball that is on the node
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
options:
  version:
    description: The tarball's version.
    type: str
    required: true
  state:
    description: How far to go.
    type: str
    choices: [staged, installed]
    required: true
  run:
    description: The run that writes.
    type: str
    required: true
  archive:
    description: The tarball. Without it, the module says whether it needs one.
    type: path
  sha256:
    description: The tarball's checksum.
    type: str
"""

EXAMPLES = r"""
- name: Unpack and install a containerd tarball that is on the node
  refit.k8s._containerd_release:
    version: 2.3.4
    state: staged
    run: example
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import containerd_release
from ..module_utils.entry import run_module
from ..module_utils.host import Host


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "version": {"type": "str", "required": True},
            "state": {"type": "str", "choices": ["staged", "installed"], "required": True},
            "run": {"type": "str", "required": True},
            "archive": {"type": "path"},
            "sha256": {"type": "str"},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda options: containerd_release.ensure(Host(), options, module.check_mode))


if __name__ == "__main__":
    main()
