"""Workloads that may misread their limits on cgroup v2."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ....module_utils import versions
from ...model.findings import Finding, finding
from ...model.nested import Json
from ...model.releases import CGROUP
from ...model.target import Target


def findings(target: Target) -> Iterator[Finding]:
    if target.facts["containers"] is None:
        yield target.finding("cgroup.not_checked", "the runtime did not list its containers, so their mounts and images were not checked")
    containers = {container["id"]: container for container in target.facts["containers"] or []}
    for container in containers.values():
        pod, image = container["pod"], container["image"]
        if container["host_paths"]:
            yield finding("cgroup.pod_mounts_cgroups", pod, f"it mounts {', '.join(container['host_paths'])} of {target.name}")
        for hint in CGROUP["image_hints"]:
            if (tag := re.search(rf"(?:^|/){hint['image']}:v?(\d+(?:\.\d+)*)", image)) and _is_too_old(versions.parse(tag.group(1)), hint):
                yield finding("cgroup.old_runtime_image", pod, f"going by its tag, {image} has {hint['name']} {tag.group(1)}")
    kernel = max((target.facts["system"][key] or "0" for key in ("kernel", "next_kernel")), key=versions.parse)
    workloads = {pod["name"]: pod["workload"] for pod in target.cluster["pods"].get(target.name, [])}
    for jvm in target.facts["jvms"]:
        pod = containers.get(jvm["container_id"], {}).get("pod") or f"Pod {jvm['pod_uid']}"
        if not jvm["version"]:
            evidence = f"the version of {jvm['path']} on {target.name} cannot be told"
            yield replace(finding("cgroup.old_jvm", pod, evidence, workloads.get(pod)), severity="warning")
        elif _is_too_old(_java_version(jvm["version"]), CGROUP["openj9" if jvm.get("is_openj9") else "openjdk"]):
            item = finding("cgroup.old_jvm", pod, f"it runs Java {jvm['version']} on {target.name}", workloads.get(pod))
            if jvm.get("has_heap_limit"):
                item = replace(item, severity="warning", evidence=f"{item.evidence}. Its heap is limited, but it may misjudge its CPUs")
            yield item
        elif _consults_proc_cgroups(jvm) and not versions.older(kernel, CGROUP["kernel_with_short_proc_cgroups"]):
            evidence = f"Java {jvm['version']} on {target.name} consults /proc/cgroups, where kernel {kernel} can leave controllers out"
            yield finding("cgroup.jvm_on_new_kernel", pod, evidence)


def _consults_proc_cgroups(jvm: Json) -> bool:
    return not jvm.get("is_openj9") and _is_too_old(_java_version(jvm["version"]), CGROUP["openjdk_without_proc_cgroups"])


def _java_version(text: str) -> tuple[int, ...]:
    """1.8.0_372 is 8.0.372."""
    return versions.parse(text.removeprefix("1.").replace("_", "."))


def _is_too_old(version: tuple[int, ...], safe: Json) -> bool:
    """A tag such as 20 moves on with its line, so only the parts that are given count."""
    floors = [versions.parse(text) for text in safe["safe_from"]]
    floor = next((floor for floor in floors if floor[:1] == version[:1]), floors[-1])
    return version < floor[: len(version)]
