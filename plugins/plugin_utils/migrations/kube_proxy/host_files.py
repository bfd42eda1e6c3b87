"""The files of a kube-proxy that runs as a systemd unit, as a static Pod or as a part of its distribution."""

import contextlib
import posixpath
import re

from ....module_utils.errors import Refusal
from ....module_utils.texts import decode, encode
from ....module_utils.units import flag
from ...formats.yaml_text import Document
from ...model.edits import Edit, text_edit
from ...model.nested import Json, dig
from ...model.reading import Reading
from . import bundled, config, flags

_MODE_FLAG = re.compile(
    r"""(?m)^(?![ \t]*[#;])(?P<before>.*?)(?P<quote>["']?)--proxy-mode[= ](?P<mode>\w+)(?P<closing>["']?)(?P<after>.*)"""
)


def describe(reading: Reading) -> Json | None:
    """As `daemon_sets.describe` does for a DaemonSet."""
    if not (own := reading.facts["proxy"]["own_installation"]):
        return None
    found = {"kind": own["kind"], "unsupported": None, "mode": None}
    if own["kind"] == "distribution":
        found["distribution"] = reading.facts["distribution"]["name"]
    try:
        described = config.describe(_settings(reading))
        # The mode of one that is the distribution's own is still known.
        if own["kind"] == "distribution":
            found.update(described)
        edits(reading, "nftables", liberal_tcp=True)
    except Refusal as refusal:
        return {**found, "unsupported": refusal.evidence}
    return {**found, **described}


def edits(reading: Reading, mode: str, liberal_tcp: bool) -> list[Edit]:
    is_bundled = reading.facts["proxy"]["own_installation"]["kind"] == "distribution"
    if is_bundled:
        bundled.refuse_if_theirs(reading)
    # With --config, kube-proxy discards its other flags.
    if path := _config_path(reading):
        return text_edit(path, reading.files[path], config.to_mode(decode(reading.files[path]), mode, liberal_tcp))
    if is_bundled:
        return bundled.edits(reading, mode, liberal_tcp)
    words = _command(reading)
    if (old := config.mode_of(flags.settings(words))) == mode:
        return []
    added = flags.for_mode(words, mode, liberal_tcp)
    shown = (f"--proxy-mode={old}\n", "".join(f"{text}\n" for text in added))
    planned = []
    for path in reading.facts["proxy"]["own_installation"]["command_files"]:
        before = decode(reading.files[path])
        after = _MODE_FLAG.sub(lambda line: _with_flags(line, added), flags.with_values(before, added, old, mode))
        # Other flags on the line can hold credentials.
        if after != before:
            planned.append(Edit(path, reading.files[path], encode(after), shown=shown))
    if not any(added[0].encode() in (edit.after or b"") for edit in planned):
        raise Refusal("kube_proxy.installation_unsupported", "kube-proxy has neither --config nor a plain --proxy-mode=MODE")
    return planned


def _with_flags(line: re.Match[str], added: list[str]) -> str:
    before, quote, _mode, closing, after = line.groups()
    if re.fullmatch(r"\s*- +", before) and re.fullmatch(r"\s*(#.*)?", after):
        return ("\r\n" if after.endswith("\r") else "\n").join(f"{before}{quote}{text}{closing}" for text in added) + after
    if re.search(r"[\[,]\s*$", before) or (not before.strip() and quote):
        return before + ", ".join(f'"{text}"' for text in added) + after
    return before + quote + " ".join(added) + closing + after


def _settings(reading: Reading) -> Json:
    if path := _config_path(reading):
        data = Document(path, decode(reading.files[path])).data
        if not isinstance(data, dict):
            raise Refusal("file.unreadable", f"{path} is missing or is no KubeProxyConfiguration")
        return data
    return flags.settings(_command(reading))


def _command(reading: Reading) -> list[str]:
    return reading.facts["proxy"]["own_installation"].get("flags") or _container_command(reading)[0]


def _config_path(reading: Reading) -> str | None:
    own = reading.facts["proxy"]["own_installation"]
    if own["kind"] != "static_pod":
        return next(iter(own["config_files"]), None)
    command, mounts = _container_command(reading)
    if not (inside := flag(command, "--config")):
        return None
    for mount in sorted(mounts, key=len, reverse=True):
        path = posixpath.normpath(mounts[mount] + inside[len(mount) :])
        if f"{inside}/".startswith(f"{mount}/") and path in own["config_files"]:
            return str(path)
    raise Refusal("kube_proxy.installation_unsupported", f"the static Pod's --config, {inside}, is in no hostPath volume")


def _container_command(reading: Reading) -> tuple[list[str], dict[str, str]]:
    """With the host's path for each mount."""
    own = reading.facts["proxy"]["own_installation"]
    if own["kind"] != "static_pod":
        return [], {}
    path = own["command_files"][0]
    pod = dig(Document(path, decode(reading.files[path])).data, "spec", default={})
    container: Json = next((item for item in pod.get("containers") or [] if "kube-proxy" in str(item.get("image"))), {})
    volumes = {volume.get("name"): dig(volume, "hostPath", "path") for volume in pod.get("volumes") or []}
    mounts = {mount["mountPath"].rstrip("/"): volumes.get(mount.get("name")) for mount in container.get("volumeMounts") or []}
    return flags.words_of(container), {key: path for key, path in mounts.items() if path}


def diffs(reading: Reading) -> dict[str, list[str]]:
    """By mode, since the cluster's goal is not known while one node is read."""
    diffs = {}
    for mode in config.MODES if reading.facts["proxy"]["own_installation"] else ():
        with contextlib.suppress(Refusal):
            liberal_tcp = config.needs_liberal_tcp([reading.facts["system"]["kernel"]])
            diffs[mode] = [edit.diff() for edit in edits(reading, mode, liberal_tcp)]
    return diffs
