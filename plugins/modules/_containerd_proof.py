#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _containerd_proof
short_description: Prove that the staged containerd reads the new config as the running one reads the old
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
options:
  version:
    description: The staged version.
    type: str
  source:
    description: Where it came from.
    type: str
  files:
    description: The new config's files, in base64.
    type: list
    elements: str
  image:
    description: The pause image, which is pulled if it is missing.
    type: str
  proven:
    description: Only note that the config with this digest has passed.
    type: str
"""

EXAMPLES = r"""
- name: Prove the new config
  refit.k8s._containerd_proof:
    version: 2.3.4
    source: tarball
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.containerd import dumps
from ..module_utils.entry import run_module
from ..module_utils.host import Host


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "version": {"type": "str"},
            "source": {"type": "str"},
            "files": {"type": "list", "elements": "str"},
            "image": {"type": "str"},
            "proven": {"type": "str"},
        },
        no_log=True,
    )
    run_module(module, lambda options: dumps.take(Host(), options))


if __name__ == "__main__":
    main()
