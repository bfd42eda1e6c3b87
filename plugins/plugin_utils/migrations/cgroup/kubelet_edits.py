"""The kubelet's side of the move, in whichever layer is in force."""

import re

from ....module_utils.distributions import distributions
from ....module_utils.errors import Refusal
from ....module_utils.texts import decode, encode
from ...api.client import Api
from ...formats import kubelet
from ...formats.yaml_text import Document
from ...model.edits import Edit, text_edit
from ...model.nested import strings
from ...model.reading import Reading
from .. import kubeadm

_FLAG = r"""--cgroup[-_]driver(?:=|(?:\s|\\\r?\n)+)(?:cgroupfs|"cgroupfs"|'cgroupfs'|\\"cgroupfs\\")"""
# Takes one neighbouring space along, so that the other flags stay as they were.
_FLAG_AND_SPACE = re.compile(rf"(?m)^[ \t]*[#;].*|(?<=\S) {_FLAG}|{_FLAG} ?")


def for_v2(reading: Reading, single_process_oom_kill: bool = False) -> list[Edit]:
    layers = kubelet.documents(reading)
    if (distribution := distributions.BY_NAME[reading.facts["distribution"]["name"]]).SETS_DRIVER:
        given = [document.data["singleProcessOOMKill"] for document in layers if "singleProcessOOMKill" in document.data]
        if single_process_oom_kill and given[-1:] != [True]:
            raise Refusal(
                "cgroup.oom_setting_theirs", f"{distribution.LABEL} writes the kubelet's config, which lacks singleProcessOOMKill"
            )
        return []
    if kubelet.settings(reading)["cgroup_driver"] != "systemd":
        _set(layers, "cgroupDriver", "systemd")
    if single_process_oom_kill:
        _set(layers, "singleProcessOOMKill", True)
    return _edits(reading, layers) + _flag_edits(reading, has_config=bool(layers))


def driver_files(reading: Reading) -> list[str]:
    """Returns the files that decide the kubelet's driver."""
    facts = reading.facts["kubelet"]
    if "cgroup-driver" in facts["flags"]:
        files = [path for path in facts["flag_files"] if re.search("--cgroup[-_]driver", decode(reading.files[path]))]
        if given := [path for path in facts["argument_files"] if "cgroup-driver" in decode(reading.files[path])]:
            return given
        return [facts["wrapper"]] if facts["wrapper"] else files
    setting = [document.name for document in kubelet.documents(reading) if "cgroupDriver" in document.data]
    return setting[-1:] or list(facts["config_files"][:1]) or list(filter(None, [facts["wrapper"]]))


def without_fail_cgroup_v1(reading: Reading) -> list[Edit]:
    layers = kubelet.documents(reading)
    for document in [document for document in layers if document.data.get("failCgroupV1") is False]:
        document.remove(("failCgroupV1",))
    return _edits(reading, layers)


def update_kubeadm(api: Api, check_mode: bool, single_process_oom_kill: bool = False) -> str:
    def change(document: Document) -> None:
        document.set(("cgroupDriver",), "systemd")
        if single_process_oom_kill:
            document.set(("singleProcessOOMKill",), True)
        if document.data.get("failCgroupV1") is False:
            document.remove(("failCgroupV1",))

    return kubeadm.edit(api, check_mode, change)


def _set(layers: list[Document], key: str, value: object) -> None:
    if not layers and key != "cgroupDriver":
        raise Refusal("cgroup.driver_flag", f"the kubelet is started without --config, and {key} has no flag")
    for document in [document for document in layers if key in document.data] or layers[:1]:
        document.set((key,), value)


def _edits(reading: Reading, layers: list[Document]) -> list[Edit]:
    return [
        edit
        for document in layers
        for edit in text_edit(
            document.name, reading.files[document.name], document.result(), tuple(strings(document.data.get("staticPodURLHeader")))
        )
    ]


def _flag_edits(reading: Reading, has_config: bool) -> list[Edit]:
    flag = reading.facts["kubelet"]["flags"].get("cgroup-driver")
    if flag == "systemd" or (has_config and not flag):
        return []
    if wrapper := reading.facts["kubelet"]["wrapper"]:
        passed = f"--cgroup-driver={flag}" if flag else "neither --config nor --cgroup-driver"
        raise Refusal("cgroup.driver_flag", f"the kubelet gets {passed} through {wrapper}, where refit cannot edit its flags")

    def rewritten(match: re.Match[str]) -> str:
        is_comment = match.group().lstrip().startswith(("#", ";"))
        return match.group() if is_comment else "" if has_config else match.group().replace("cgroupfs", "systemd")

    edits = []
    for path in reading.facts["kubelet"]["flag_files"]:
        before = reading.files[path] or b""
        after = encode(_FLAG_AND_SPACE.sub(rewritten, decode(before)))
        # Other flags on the line can hold credentials.
        shown = ("--cgroup-driver=cgroupfs\n", "" if has_config else "--cgroup-driver=systemd\n")
        if after != before:
            edits.append(Edit(path, before, after, shown=shown))
    if not edits:
        cause = "builds --cgroup-driver from a variable" if flag else "has neither --config nor --cgroup-driver"
        raise Refusal("cgroup.driver_flag", f"the kubelet's command {cause}")
    return edits
