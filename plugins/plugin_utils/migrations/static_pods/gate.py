"""Removes the override that lets a kubelet accept references. From 1.37 on, the kubelet does not know the gate."""

import re

from ....module_utils.distributions.rancher import KUBELET_KEY
from ....module_utils.errors import Refusal
from ....module_utils.texts import decode, encode
from ...api.client import Api
from ...formats import kubelet
from ...formats.yaml_text import Document
from ...model.edits import Edit
from ...model.nested import dig, strings
from ...model.reading import Reading
from ...model.releases import STATIC_PODS
from .. import kubeadm

GATE: str = STATIC_PODS["reference_gate"]
_SETTING = rf"{GATE} *= *\w+"
_FLAG = r"--feature[-_]gates[= ] *"
_IN_FLAGS = (
    rf"{_SETTING}, ?",
    rf", ?{_SETTING}",
    # The whole flag: as a quoted word of its own, then with a quoted or a bare value.
    rf"(?<=\s)([\"']){_FLAG}{_SETTING}\1",
    rf" ?{_FLAG}(\\?[\"']|){_SETTING}\1",
)


def edits(reading: Reading) -> list[Edit]:
    """None on a node that also fetches manifests from a URL, since refit cannot tell that it is clean."""
    settings = kubelet.settings(reading)
    if GATE not in settings["feature_gates"] or settings["has_static_pod_url"]:
        return []
    texts = {document.name: document.result() for document in kubelet.documents(reading) if _remove(document)}
    has_flag = any(GATE in flag for flag in reading.facts["kubelet"]["gate_flags"])
    if has_flag and (in_lists := _without_arguments(reading)):
        texts.update(in_lists)
    elif has_flag:
        if wrapper := reading.facts["kubelet"]["wrapper"]:
            raise Refusal("static_pods.gate_flag", f"the kubelet gets {GATE} as a flag through {wrapper}, where refit cannot edit it")
        before = {path: decode(reading.files[path]) for path in reading.facts["kubelet"]["flag_files"]}
        changed = {path: after for path, text in before.items() if (after := _without_flag(text)) != text}
        if not changed:
            raise Refusal("file.not_editable", f"the kubelet's flags set {GATE} in a way that refit cannot edit")
        texts.update(changed)
    # The same line may hold other flags, and those credentials.
    return [Edit(path, reading.files[path], encode(text), shown=(GATE, "")) for path, text in texts.items()]


def remove_from_kubeadm(api: Api, check_mode: bool) -> str:
    """A join or an upgrade would bring the override back. Returns the diff."""
    return f"{kubeadm.NAME} loses the gate {GATE}\n" if kubeadm.edit(api, check_mode, _remove) else ""


def _remove(document: Document) -> bool:
    gates = dig(document.data, "featureGates", default={})
    if GATE in gates:
        document.remove(("featureGates", GATE) if len(gates) > 1 else ("featureGates",))
        return True
    return False


def _without_arguments(reading: Reading) -> dict[str, str]:
    """For the config files of k3s and RKE2. An emptied list stays, since it may be what replaces an earlier file's."""
    texts = {}
    for path in reading.facts["kubelet"]["argument_files"]:
        document = Document(path, decode(reading.files[path]))
        for key in (KUBELET_KEY, f"{KUBELET_KEY}+"):
            if any(GATE in item for item in strings(dig(document.data, key))):
                items = (_without_flag(f"--{item.lstrip('-')}") if GATE in item else item for item in strings(document.data[key]))
                document.set((key,), [item for item in items if item])
                texts[path] = document.result()
    return texts


def _without_flag(text: str) -> str:
    lines = text.splitlines(keepends=True)
    for pattern in _IN_FLAGS:
        lines = [line if line.lstrip().startswith(("#", ";")) else re.sub(pattern, "", line) for line in lines]
    return "".join(lines)
