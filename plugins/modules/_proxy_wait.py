#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _proxy_wait
short_description: Wait until kube-proxy serves in a mode
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
options:
  mode:
    description: The mode.
    type: str
    required: true
  proxy:
    description: kube-proxy's C(metrics_port), and the C(address) and C(port) of a Service to connect to.
    type: dict
    required: true
  timeout:
    description: How long to wait, in seconds.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Wait until kube-proxy serves in a mode
  refit.k8s._proxy_wait:
    mode: nftables
    proxy: {metrics_port: 10249, address: 10.96.0.1, port: 443}
    timeout: 600
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.entry import run_module
from ..module_utils.host import Host
from ..module_utils.probes import proxy


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "mode": {"type": "str", "required": True},
            "proxy": {"type": "dict", "required": True},
            "timeout": {"type": "int", "required": True},
        }
    )
    run_module(module, lambda options: proxy.wait_until_serving(Host(), options["mode"], options["proxy"], options["timeout"]))


if __name__ == "__main__":
    main()
