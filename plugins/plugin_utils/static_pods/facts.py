"""The static Pods among a node's facts."""

from ..nested import Json
from ..node_reading import Reading
from ..rehearsal import Rehearsal
from . import manifest


def manifest_files(reading: Reading, path: str | None) -> dict[str, bytes | None]:
    return {file: reading.files[file] for file in reading.listings.get(path or "", []) if reading.files.get(file) is not None}


def describe(reading: Reading, facts: Json, rehearsal: Rehearsal) -> None:
    manifests, facts["skipped_manifests"] = manifest.load_all(manifest_files(reading, facts["kubelet"]["static_pod_path"]))
    with rehearsal.step("static_pods"):
        manifest.refuse_duplicates(manifests)
    for pod in manifests:
        described = {"path": pod.path, "namespace": pod.namespace, "name": pod.name, "converted": pod.is_converted, "sources": []}
        facts["static_pods"].append(described)
        described["references"] = [str(reference) for reference in pod.references]
        with rehearsal.step("static_pods") as edits:
            described["sources"] = [source.as_json() for source in pod.sources()]
            edits += pod.manifest_edits()
