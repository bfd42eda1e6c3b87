"""Has refit's real modules read the folder STAND_IN_ROOT where a playbook would have them read this machine."""

import os

from ansible.plugins.callback import CallbackBase
from ansible_collections.refit.k8s.plugins.plugin_utils.ansible_side.node import AnsibleNode


def with_stand_in(node, action, root, init=AnsibleNode.__init__):
    init(node, action, os.environ["STAND_IN_ROOT"] if root == "/" else root)


AnsibleNode.__init__ = with_stand_in


class CallbackModule(CallbackBase):
    CALLBACK_TYPE = "aggregate"
    CALLBACK_VERSION = 2.0
