#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: etcd_snapshot
short_description: Save a verified etcd snapshot on a member's host
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Streams a snapshot from the member, and checks the stored file against etcd's checksum. It needs no C(etcdctl).
  - The file holds every Secret. It gets mode 0600 and never leaves the host.
extends_documentation_fragment:
  - refit.k8s.common
  - refit.k8s.common.etcd
options:
  path:
    description:
      - The file. A whole snapshot that is already there is kept.
      - The default is a new file, named for the time, under C(/var/lib/refit/etcd).
    type: path
"""

EXAMPLES = r"""
- name: Save etcd
  refit.k8s.etcd_snapshot:
    path: /var/backups/before-refit.db
"""

RETURN = r"""
path:
  description: The file.
  returned: success
  type: str
  sample: /var/lib/refit/etcd/20270109T020000Z.db
size:
  description: Its size in bytes. Check mode leaves this out for a new file.
  returned: success
  type: int
  sample: 24576032
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import etcd
from ..module_utils.errors import RefitError, failure
from ..module_utils.host import Host


def main() -> None:
    module = AnsibleModule(argument_spec={"path": {"type": "path"}, **etcd.CONNECTION_OPTIONS}, supports_check_mode=True)
    try:
        module.exit_json(**etcd.take_snapshot(Host(), module.params, module.check_mode))
    except (RefitError, OSError) as error:
        module.fail_json(**failure(error))


if __name__ == "__main__":
    main()
