"""The environment before and after. The kubelet is a model here, written apart from the product's code; the shell is the real one."""

import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils.errors import RefitError, Refusal
from plugins.plugin_utils.formats.yaml_splice import dump
from plugins.plugin_utils.migrations.static_pods import conversion, outline, references, sources
from plugins.plugin_utils.migrations.static_pods import objects as api_objects
from plugins.plugin_utils.migrations.static_pods.environment import Surroundings
from plugins.plugin_utils.migrations.static_pods.manifest import Manifest
from plugins.plugin_utils.migrations.static_pods.objects import Content
from tests.images import KUBELET_CONFIG
from tests.static_pods import WRAPPER, Node, from_secret, pod, secret


def expand(text, known):
    result, position = "", 0
    while position < len(text):
        closing = text.find(")", position)
        if text.startswith("$$", position):
            result, position = result + "$", position + 2
        elif text.startswith("$(", position) and closing > 0:
            result, position = result + known.get(text[position + 2 : closing], text[position : closing + 1]), closing + 1
        else:
            result, position = result + text[position], position + 1
    return result


def read_env_file(content, key):
    """A line loses its carriage return, and a value ends at the first apostrophe. The first of a key wins."""
    rest = content.decode().replace("\r\n", "\n")
    while rest:
        name, value, rest = rest.split("'", 2)
        assert name.endswith("=") and rest.startswith("\n") and value
        if name == f"{key}=":
            return value
        rest = rest[1:]
    raise AssertionError(f"{key} is missing")


def as_the_kubelet(container, objects, files):
    """The variables and the command line, or None where a required object or key is missing."""
    known = {}

    def data(reference, selector):
        kind = "Secret" if reference.startswith("secret") else "ConfigMap"
        return objects.get(f"{kind}/default/{selector['name']}")

    for entry in container.get("envFrom", []):
        reference = next(key for key in entry if key != "prefix")
        values = data(reference, entry[reference])
        if values is None and not entry[reference]["optional"]:
            return None
        known.update({entry.get("prefix", "") + key: value for key, value in (values or {}).items()})
    for entry in container.get("env", []):
        [(reference, selector)] = entry.get("valueFrom", {"value": None}).items()
        if reference == "value":
            known[entry["name"]] = expand(entry["value"], known)
        elif reference == "fileKeyRef":
            known[entry["name"]] = read_env_file(files[selector["path"]], selector["key"])
        elif selector["key"] in (data(reference, selector) or {}):
            known[entry["name"]] = data(reference, selector)[selector["key"]]
        elif not selector["optional"]:
            return None
    return known, [expand(word, known) for word in container["command"] + container["args"]]


def run(variables, command, files):
    """What a process started like this sees. Only the mount's place is changed."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "variables").write_bytes(files.get("c/variables", b""))
        output = subprocess.run([word.replace("/.refit-env", folder) for word in command], env=variables, capture_output=True, check=True)
    return sorted(entry for entry in output.stdout.split(b"\0") if not entry.startswith((b"PWD=", b"SHLVL=", b"_=")))


NAMES = st.sampled_from(["A", "B", "C", "P_A"])
PIECES = ["$", "$$", "$(", ")", "$(A)", "$(B)", "$(P_A)", "x", "y", " ", "\n", '"', "\\", "#", "é", "{{ 1 }}", "`id`", "\r", "0"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
SECRETS = st.one_of(st.just(""), *[TEXTS.map("marker{}".format)] * 6, TEXTS.map("marker'{}".format))
SELECTORS = st.fixed_dictionaries(
    {"name": st.sampled_from(["one"] * 4 + ["two"] * 3 + ["absent"]), "optional": st.sampled_from([True] * 5 + [False])}
)
OBJECTS = st.fixed_dictionaries(
    {
        f"{kind}/default/{name}": st.dictionaries(NAMES, values, min_size=1)
        for kind, values in (("Secret", SECRETS), ("ConfigMap", TEXTS))
        for name in ("one", "two")
    }
)
ENV_FROM = st.builds(
    lambda key, selector, prefix: {key: selector, **prefix},
    st.sampled_from(["secretRef", "configMapRef"]),
    SELECTORS,
    st.sampled_from([{}, {"prefix": "P_"}]),
)
ENV = st.builds(lambda name, value: {"name": name, "value": value}, NAMES, TEXTS) | st.builds(
    lambda name, kind, selector, key: {"name": name, "valueFrom": {kind: {**selector, "key": key}}},
    NAMES,
    st.sampled_from(["secretKeyRef", "configMapKeyRef"]),
    SELECTORS,
    NAMES,
)
CONTAINERS = st.fixed_dictionaries(
    {
        "envFrom": st.lists(ENV_FROM, max_size=3),
        "env": st.lists(ENV, min_size=1, max_size=5),
        "command": st.just(["/usr/bin/env", "-0"]),
        "args": st.lists(TEXTS.map("ARGUMENT={}".format), max_size=1),
    }
)


def outcome(manifest, objects, surroundings):
    try:
        return conversion.convert(manifest, objects, surroundings)
    except Refusal as refusal:
        return str(refusal)


@pytest.mark.parametrize("version", ["1.34.3", "1.35.0"])
def test_the_environment_is_the_same_before_and_after(version):
    with_secrets = []

    @settings(max_examples=500)
    @given(CONTAINERS, OBJECTS)
    def check(container, objects):
        manifest, surroundings = Manifest("pod", dump(pod(container)).encode()), Surroundings(version)
        contents = {name: Content({key: value.encode() for key, value in values.items()}) for name, values in objects.items()}
        used = api_objects.sources(manifest.pod)
        described = sources.describe([{"sources": used}], {**{source["id"]: None for source in used}, **contents})
        foreseen = outcome(outline.of(manifest.pod), sources.stand_ins(described, [source["id"] for source in used]), surroundings)
        before, result = as_the_kubelet(container, objects, {}), outcome(manifest.pod, contents, surroundings)
        assert ("source_missing" in str(result)) == (before is None)
        if isinstance(result, str):
            assert (foreseen, "marker" in result) == (result, False)
            return
        assert list(map(str, foreseen.consents)) == list(map(str, result.consents))
        written = Manifest("pod", manifest.edit_to(result.pod).after)
        assert "marker" not in written.text and not references.find(written.pod["spec"])
        files = {edit.path.split("/_env/")[1]: edit.after for edit in result.files if edit.after}
        after = as_the_kubelet(written.pod["spec"]["containers"][0], {}, files)
        if result.consents:
            assert run(*after, files) == run(*before, {})
        else:
            assert after == before
        with_secrets.append(bool(files))

    check()
    print(f"{len(with_secrets)} converted, {sum(with_secrets)} with secret variables")
    assert sum(with_secrets) > 50


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path / "root").put(pod({"command": ["run"], "env": [from_secret("A")]}), secret(key="value"))


@pytest.mark.parametrize(
    ("version", "gates", "has_env_file"),
    [
        ("v1.35.0-eks-1", "", True),
        ("1.35.0", "EnvFiles: false", False),
        ("1.36.2", "AllBeta: false", False),
        ("1.36.2", "AllBeta: false, EnvFiles: true", True),
        ("1.34.3", "EnvFiles: true", False),
    ],
)
def test_file_key_ref_is_used_only_where_it_works(node, version, gates, has_env_file):
    node.version = version
    node.write("/var/lib/kubelet/config.yaml", f"{KUBELET_CONFIG}featureGates: {{{gates}}}\n")
    assert node.state() == ("ready" if has_env_file else "blocked")
    node.convert(*WRAPPER)
    assert ("fileKeyRef" in node.text, "/bin/sh" in node.text) == (has_env_file, not has_env_file)


def test_without_a_version_a_secret_variable_is_an_error(node):
    node.version = None
    with pytest.raises(RefitError, match="kubelet_version is needed"):
        node.plan()


@pytest.mark.parametrize(
    ("command", "seen", "expected"),
    [("run", True, WRAPPER[:1]), ("run", None, WRAPPER), ("/bin/bash", None, WRAPPER[:1]), ("run", False, None)],
)
def test_the_wrapper_needs_a_shell(command, seen, expected):
    manifest = pod({"command": [command], "env": [from_secret("A")]})
    result = outcome(manifest, {"Secret/default/s": Content({"key": b"x"})}, Surroundings("1.33.0", shells={"i": seen}))
    assert [item.finding for item in result.consents] == expected if expected else "the image i has no /bin/sh" in result


def test_probes_and_hooks_are_wrapped_and_each_container_mounts_only_its_own_values(node):
    action = {"exec": {"command": ["check"]}}
    main = {"command": ["run"], "env": [from_secret("A")], "livenessProbe": action, "lifecycle": {"preStop": action}}
    node.put(pod(main, initContainers=[{"name": "first", "image": "i", "command": ["init"], "env": [from_secret("B")]}]), *node.objects)
    node.version = "1.34.3"
    node.convert(*WRAPPER)
    main = node.spec["containers"][0]
    assert main["livenessProbe"]["exec"]["command"] == main["lifecycle"]["preStop"]["exec"]["command"] == [*main["command"][:-1], "check"]
    assert main["volumeMounts"] == [{"name": "refit-env", "mountPath": "/.refit-env", "subPath": "c", "readOnly": True}]
    assert node.copies("refit-env") == {"c/variables": (0o644, b"export A=value\n"), "first/variables": (0o644, b"export B=value\n")}


def test_the_init_container_keeps_a_pod_guaranteed(node):
    limits = {"cpu": "1", "memory": "1Gi"}
    node.put(pod({"env": [from_secret("A")], "resources": {"limits": {**limits, "example.org/gpu": 1}}}), *node.objects).convert()
    assert node.spec["initContainers"][0]["resources"] == {"limits": limits}


@pytest.mark.parametrize(
    ("version", "values", "cause"),
    [
        ("1.35.0", {"A": "\0"}, "A holds a NUL"),
        ("1.35.0", {"A": "x" * 40000}, "A is too long"),
        ("1.31.0", {"1st": "x"}, "this kubelet takes no variable named 1st"),
        ("1.34.0", {"OPTIND": "x"}, "a shell does not pass on a variable named OPTIND"),
    ],
)
def test_a_value_that_cannot_be_passed_on_is_refused(node, version, values, cause):
    node.version = version
    assert cause in node.put(pod({"command": ["run"], "envFrom": [{"secretRef": {"name": "s"}}]}), secret(**values)).refusal(*WRAPPER)


def test_binary_data_is_no_variable(node):
    config_map = {"kind": "ConfigMap", "metadata": {"name": "m"}, "data": {"A": "1"}, "binaryData": {"B": "AP8K"}}
    assert node.put(pod({"envFrom": [{"configMapRef": {"name": "m"}}]}), config_map).state() == "ready"
    node.convert()
    assert node.spec["containers"][0]["env"] == [{"name": "A", "value": "1"}]
