"""Puts image nodes in the place of the hosts, so that the real playbooks run on them. A host's `image_root` names its folder."""

import os

from ansible.plugins.callback import CallbackBase
from ansible_collections.refit.k8s.plugins.plugin_utils.ansible_side.node import AnsibleNode

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import client
from tests.image_node import ImageNode


def on_the_image(method):
    def call(node, *arguments):
        # A public module is limited by its task's own `timeout`.
        if node._action._task.action.endswith("._node"):
            assert node.timeout, "a host that falls silent here would hold the run for ever"
        variables = node._action.variables

        def at_step(step):
            if step == variables.get("failing_step"):
                raise RefitError("a simulated failure")

        with client.connect(os.environ["IMAGE_NODES_KUBECONFIG"], None, 60) as api:
            image = ImageNode(variables["image_root"], variables["inventory_hostname"], api)
            image.at_step = at_step
            if method == "send":
                with open(variables["image_root"] + ".visits", "a") as visits:
                    visits.write("x")
            return getattr(image, method)(*arguments)

    return call


for name in ("send", "command", "upload", "ask_to_reboot", "disconnect"):
    setattr(AnsibleNode, name, on_the_image(name))


class CallbackModule(CallbackBase):
    CALLBACK_TYPE = "aggregate"
    CALLBACK_VERSION = 2.0
