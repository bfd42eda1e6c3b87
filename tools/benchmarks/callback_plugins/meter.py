"""Notes the API bytes and the controller's CPU time at the start of each play and at the end, in the file that METER names.

The image nodes' own work is taken off, since on a real cluster it is not the controller's.
"""

import json
import os
import resource
import time
from collections.abc import Callable
from typing import Any

from ansible.plugins.callback import CallbackBase
from ansible_collections.refit.k8s.plugins.plugin_utils.ansible_side.node import AnsibleNode
from ansible_collections.refit.k8s.plugins.plugin_utils.api.connection import Connection


def note(**entry: object) -> None:
    with open(os.environ["METER"], "a") as log:
        print(json.dumps(entry), file=log)


def note_cpu(play: str) -> None:
    workers = resource.getrusage(resource.RUSAGE_CHILDREN)
    note(play=play, cpu=time.process_time() + workers.ru_utime + workers.ru_stime)


def counting_bytes(send: Callable[..., Any]) -> Callable[..., Any]:
    def counted(connection: Any, method: str, path: str, *arguments: Any) -> Any:
        answer = send(connection, method, path, *arguments)
        note(bytes=len(answer.data), path=path)
        return answer

    return counted


def counting_cpu(method: Callable[..., Any]) -> Callable[..., Any]:
    def counted(*arguments: Any) -> Any:
        started = time.process_time()
        try:
            return method(*arguments)
        finally:
            note(simulated=time.process_time() - started)

    return counted


class CallbackModule(CallbackBase):
    CALLBACK_TYPE = "aggregate"
    CALLBACK_VERSION = 2.0

    def v2_playbook_on_start(self, playbook: Any) -> None:
        Connection.send = counting_bytes(Connection.send)
        for name in ("send", "command", "upload", "ask_to_reboot", "disconnect"):
            setattr(AnsibleNode, name, counting_cpu(getattr(AnsibleNode, name)))

    def v2_playbook_on_play_start(self, play: Any) -> None:
        note_cpu(play.get_name())

    def v2_playbook_on_stats(self, stats: Any) -> None:
        note_cpu("the end")
