#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _containerd_release
short_description: Stage or install a release of containerd or runc
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
options:
  version:
    description: containerd's version, or the oldest runc that will do.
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
  source:
    description: Where containerd comes from.
    type: str
    choices: [tarball, package]
    default: tarball
  runc_path:
    description: Where runc goes. With it, the release is runc's.
    type: path
  file:
    description: The tarball, or runc itself. Without it, the module says whether it needs one.
    type: path
  sha256:
    description: The file's checksum.
    type: str
"""

EXAMPLES = r"""
- name: Stage or install a release of containerd or runc
  refit.k8s._containerd_release:
    version: 2.3.4
    state: staged
    run: example
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.containerd import release
from ..module_utils.entry import run_module
from ..module_utils.host import Host


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "version": {"type": "str", "required": True},
            "state": {"type": "str", "choices": ["staged", "installed"], "required": True},
            "run": {"type": "str", "required": True},
            "source": {"type": "str", "choices": ["tarball", "package"], "default": "tarball"},
            "runc_path": {"type": "path"},
            "file": {"type": "path"},
            "sha256": {"type": "str"},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda options: release.ensure(Host(), options, module.check_mode))


if __name__ == "__main__":
    main()
