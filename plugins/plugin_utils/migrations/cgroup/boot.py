"""The edits that make a node boot cgroup v2, once or for good."""

from collections.abc import Mapping
from typing import Any

from ....module_utils import versions
from ....module_utils.boot import arguments, bls_trial, debian, entry_files, grubenv, loaders, trial
from ....module_utils.errors import Refusal
from ....module_utils.texts import BOM, decode
from ...model.edits import Edit, text_edit
from ...model.nested import Json
from ...model.reading import Reading
from ...model.releases import CGROUP


def falls_back_to_v1(system: Json) -> bool:
    """Whether the node runs cgroup v2 and its next boot would not, as after a trial boot."""
    if system["cgroup_mode"] != "v2":
        return False
    return any(_boots_v1(system, words) for words in system["boot_entries"][:1]) or _is_on_trial(system)


def is_reboot_pending(system: Json) -> bool:
    return system["cgroup_mode"] != "v2" and arguments.all_choose_v2(system["boot_entries"])


def way_back(facts: Mapping[str, Any]) -> str | None:
    """The hierarchy that undoing refit's edits leads to. Unknown where someone else has set the next boot to v2."""
    hierarchy: str | None = (
        facts["journal"]["origins"].get("cgroup") if is_reboot_pending(facts["system"]) else facts["system"]["cgroup_mode"]
    )
    return hierarchy


def can_try(system: Json) -> bool:
    return not system["trial_obstacle"] and not is_reboot_pending(system)


def needs_generating(reading: Reading) -> bool:
    system = reading.facts["system"]
    return reading.is_live and _needs_the_argument(system) and not arguments.all_choose_v2(system["boot_entries"])


def edits(reading: Reading) -> list[Edit]:
    system = reading.facts["system"]
    if not _needs_the_argument(system):
        return []
    if versions.older(system["systemd"], CGROUP["systemd"]["floor"]):
        raise Refusal("cgroup.system_too_old", f"systemd {system['systemd']} is older than {CGROUP['systemd']['floor']}")
    if not (loader := loaders.SUPPORTED.get(system["bootloader"])):
        raise Refusal(
            "cgroup.bootloader_unsupported", CGROUP["other_ways_of_booting"][system["bootloader"]].replace("ARGUMENT", arguments.V2)
        )
    _check_default_entry(system)
    texts = _sources(reading)
    return [edit for path, text in loader.edit(texts).items() if text != texts.get(path, "") for edit in _edit(reading, path, text)]


def trial_edits(reading: Reading) -> list[Edit]:
    if reading.facts["system"]["cgroup_mode"] == "v2":
        return []
    if reading.facts["system"]["bootloader"] == "bls":
        texts = _sources(reading)
        path = entry_files.named("grubenv", texts)
        entry = _edit(reading, entry_files.TRIAL_ENTRY, bls_trial.entry(texts))
        return entry + _edit(reading, path, grubenv.with_variable(texts[path], "next_entry", trial.ENTRY_ID))
    custom, environment = _text(reading, trial.CUSTOM), _text(reading, trial.GRUBENV)
    entry = _edit(reading, trial.CUSTOM, trial.with_entry(custom, _text(reading, debian.MENU), environment))
    return entry + _edit(reading, trial.GRUBENV, grubenv.with_variable(environment, "next_entry", trial.ENTRY_ID))


def end_of_trial(reading: Reading) -> list[Edit]:
    if _text(reading, entry_files.TRIAL_ENTRY):
        return [Edit(entry_files.TRIAL_ENTRY, is_removal=True)]
    custom = _text(reading, trial.CUSTOM)
    if custom and not trial.without_entry(custom):
        return [Edit(trial.CUSTOM, is_removal=True)]
    return _edit(reading, trial.CUSTOM, trial.without_entry(custom))


def _check_default_entry(system: Json) -> None:
    """Refuses an entry that neither the trial nor the permanent edit can start from."""
    entry = system["default_entry"]
    files = " and ".join(entry["files"])
    if entry["lacks"]:
        keys = ", ".join(f"{key}=" for key in entry["lacks"])
        raise Refusal("cgroup.entry_incomplete", f"the default boot entry lacks {keys}, which this system boots with. See {files}")
    if entry["is_foreign"] and not arguments.all_choose_v2(system["boot_entries"][:1]):
        raise Refusal("cgroup.argument_elsewhere", f"the default entry in {files} is not generated from /etc/default/grub")


def _boots_v1(system: Json, words: list[str]) -> bool:
    if versions.parse(system["systemd"]) >= versions.parse(CGROUP["systemd_without_v1"]):
        return False
    needs_a_word = system["defaults_to_v1"] and arguments.choose_any(arguments.among(" ".join(system["command_line"])))
    return arguments.choose_v1(words) or bool(needs_a_word and not arguments.choose_any(words))


def _is_on_trial(system: Json) -> bool:
    return bool(system["has_trial_entry"] and system["cgroup_mode"] == "v2" and not arguments.all_choose_v2(system["boot_entries"]))


def _needs_the_argument(system: Json) -> bool:
    return system["cgroup_mode"] != "v2" or falls_back_to_v1(system)


def _sources(reading: Reading) -> dict[str, str]:
    """An edit drops a byte order mark, which a shell and a bootloader would take for a part of the first word."""
    return {path: _text(reading, path).removeprefix(BOM) for path in reading.facts["system"]["boot_sources"]}


def _text(reading: Reading, path: str) -> str:
    return decode(reading.files.get(path))


def _edit(reading: Reading, path: str, text: str) -> list[Edit]:
    if not path.endswith("/grubenv"):
        return text_edit(path, reading.files.get(path), text)
    before, after = grubenv.variables(_text(reading, path)), grubenv.variables(text)
    changed = tuple(after.items() - before.items())
    shown = (
        "".join(f"{name}={before.get(name, '')}\n" for name, _value in changed),
        "".join(f"{name}={value}\n" for name, value in changed),
    )
    return [Edit(path, reading.files[path], b"", variables=changed, shown=shown)] if changed else []
