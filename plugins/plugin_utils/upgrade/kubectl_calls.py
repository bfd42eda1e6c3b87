"""Finds outdated kubectl calls in the text of a script, a Makefile or a CI file. Pure."""

import re
from collections.abc import Iterator

import yaml

from . import shell_words

_MENTION = re.compile("kubectl", re.IGNORECASE)
# Also as a path, after make's @ or -, and as a variable: $KUBECTL, $(KUBECTL), {{ kubectl_bin }}.
_PROGRAM = re.compile(
    r"[@+-]*((.*[/\\.])?kubectl(\.exe)?|(\$+[({]*|\{\{)\s*[\w.]*kubectl(_?(bin|cmd|path))?(:-[^}]*)?\s*[)}]*)", re.IGNORECASE
)
# kubectl's own flags and those of exec that take their value as the next word.
_FLAGS_WITH_A_VALUE = set(
    "-n --namespace --context --kubeconfig --kuberc --cluster --user -s --server --token --as --as-group --as-uid --request-timeout -v --v "
    "--cache-dir --certificate-authority --client-certificate --client-key --tls-server-name --username --password "
    "-c --container -f --filename --pod-running-timeout".split()
)
_FILENAME_FLAG = re.compile(r"--filename(=.*)?|-[itq]*f.*")
_PROSE_KEYS = {"name", "displayName", "description", "desc", "title", "summary", "label", "msg", "message"}
_PROSE_LINE = rf"^[ \t-]*({'|'.join(_PROSE_KEYS)}):.*"
# A line with further backticks is inline code, and opens no block.
_FENCED = re.compile(r"^[ \t]*(`{3,}(?=[^`\n]*\n)|~{3,})[^\n]*\n(.*?)^[ \t]*\1", re.DOTALL | re.MULTILINE)


def find(file_name: str, text: str) -> list[tuple[int, str]]:
    """The line on which each call starts, and its verb: exec or run."""
    text = re.sub(r"\r\n?", "\n", text)
    extension = file_name.lower().rpartition(".")[2]
    if extension in ("yml", "yaml"):
        found = _in_yaml(text)
    elif extension == "md":
        found = [call for block in _FENCED.finditer(text) for call in _in_script(block.group(2), block.start(2))]
    else:
        found = list(_in_script(text, continuation="`" if extension == "ps1" else "\\"))
    return sorted({(text.count("\n", 0, offset) + 1, verb) for offset, verb in found})


def outdated_verb(arguments: list[str]) -> str | None:
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    operands = [
        word for before, word in zip(["", *own], own, strict=False) if not word.startswith("-") and before not in _FLAGS_WITH_A_VALUE
    ]
    # A variable before the verb holds flags: kubectl $OPTIONS exec.
    while operands and operands[0].startswith(("$", "{{")):
        del operands[0]
    has_file = any(_FILENAME_FLAG.fullmatch(word) for word in own)
    if operands[:1] == ["run"] and has_file:
        return "run"
    # With no word after the Pod, this is a wrapper or a mention, and the rest comes from elsewhere.
    return "exec" if operands[:1] == ["exec"] and own is arguments and len(operands) > (1 if has_file else 2) else None


def _in_script(text: str, base: int = 0, continuation: str = "\\") -> Iterator[tuple[int, str]]:
    # Comments go first, since a backslash does not continue one.
    text = _blanked(re.escape(continuation) + r"[ \t]*\n", _blanked(r"^[ \t]*#.*", text))
    for line in re.finditer(r".+", text):
        for words in shell_words.commands(line.group()) if _MENTION.search(line.group()) else []:
            for index, word in enumerate(words):
                if _PROGRAM.fullmatch(word.text) and (verb := outdated_verb([later.text for later in words[index + 1 :]])):
                    yield base + line.start() + word.offset, verb


def _blanked(pattern: str, text: str) -> str:
    """Blanks keep the offsets."""
    return re.sub(pattern, lambda match: " " * len(match.group()), text, flags=re.MULTILINE)


def _in_yaml(text: str) -> list[tuple[int, str]]:
    """YAML folds lines without a backslash. A template that does not parse is read as a script."""
    try:
        waiting = list(yaml.compose_all(text, yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError):
        return list(_in_script(_blanked(_PROSE_LINE, text)))
    found, seen = [], set()
    while waiting:
        if id(node := waiting.pop()) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            waiting += [value for key, value in node.value if not (isinstance(key.value, str) and key.value in _PROSE_KEYS)]
            parts = {key.value: value for key, value in node.value if key.value in ("command", "args")}
            if len(parts) == 2 and all(isinstance(part, yaml.SequenceNode) for part in parts.values()):
                # A container's command goes on in its args.
                found += _in_argument_list(parts["command"].value + parts["args"].value)
                waiting = [*(other for other in waiting if other not in parts.values()), *parts["command"].value, *parts["args"].value]
        elif isinstance(node, yaml.SequenceNode):
            found += _in_argument_list(node.value)
            waiting += node.value
        elif _MENTION.search(node.value):
            found += _in_scalar(text, node)
    return found


def _in_argument_list(items: list[yaml.Node]) -> list[tuple[int, str]]:
    words = [item.value if isinstance(item, yaml.ScalarNode) else "" for item in items]
    verb = outdated_verb(words[1:]) if words and _PROGRAM.fullmatch(words[0]) else None
    return [(items[0].start_mark.index, verb)] if verb else []


def _in_scalar(text: str, node: yaml.Node) -> Iterator[tuple[int, str]]:
    """Folding moves the offsets, but the nth mention in the value is still the nth in the file."""
    in_file = [match.start() for match in _MENTION.finditer(text, node.start_mark.index, node.end_mark.index)]
    for offset, verb in _in_script(node.value):
        # Counted from the end, since an anchor or a comment before the value can hold the word too.
        following = len(_MENTION.findall(node.value, offset))
        yield in_file[-following] if following <= len(in_file) else node.start_mark.index, verb
