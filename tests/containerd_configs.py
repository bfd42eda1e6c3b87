"""Converting containerd configs in a node image, and what each shared case has to give."""

import shutil

from plugins.module_utils.probes import node
from plugins.plugin_utils.formats.containerd.conversion import Conversion
from plugins.plugin_utils.model.reading import Reading
from tests.images import CASES

PATH = "/etc/containerd/config.toml"
CRI = 'plugins."io.containerd.grpc.v1.cri"'
RUNC = f'version = 2\n[{CRI}.containerd.runtimes.runc]\nruntime_type = "io.containerd.runc.v2"\n'
WAYS_OF_SAVING = {
    "plain": lambda content: content,
    "crlf": lambda content: content.replace(b"\n", b"\r\n"),
    "bom": lambda content: b"\xef\xbb\xbf" + content,
    "quotes": lambda content: content.replace(b'"', b"'"),
}


def put_case(image, name, saved=WAYS_OF_SAVING["plain"]):
    shutil.copytree(CASES / "containerd" / name, image / "/etc/containerd", dirs_exist_ok=True)
    for path in (image / "/etc/containerd").rglob("*.toml"):
        path.write_bytes(saved(path.read_bytes()))


def load(image, running=None):
    reading = Reading.from_result(node.read(image.host, ["containerd"], []))
    reading.facts["containerd"]["running"] = running
    return Conversion(reading)


def plan(image, target="2.3.4", version=None, driver="systemd", running=None):
    conversion = load(image, running)
    conversion.prepare_for(target, version)
    if driver:
        conversion.set_driver(driver)
    return conversion


def convert(image, **options):
    conversion = plan(image, **options)
    image.apply(conversion.edits(), "containerd")
    return conversion
