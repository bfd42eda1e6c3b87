"""How the operator started this run, so that the next command can be pasted as it is."""

import json
import re
import shlex
from dataclasses import dataclass, field, replace
from typing import Any

from .nested import Json

_PLAIN_WORD = re.compile(r"[\w@%+:,./-]+")


@dataclass(frozen=True)
class Invocation:
    # The inventories, the variable files and the connection's options, as words.
    options: list[str] = field(default_factory=list)
    limit: str | None = None
    # The inline variables that hold no secret, and the names of the others.
    variables: Json = field(default_factory=dict)
    withheld: list[str] = field(default_factory=list)
    # The user's own playbooks, where a role does the migrating.
    playbooks: list[str] = field(default_factory=list)

    def with_inventory(self, source: str) -> "Invocation":
        """An inventory that the operator has named stays."""
        return self if "-i" in self.options else replace(self, options=["-i", source, *self.options])

    def command(self, name: str, *flags: str, **changed: Any) -> str:
        """Returns the command that runs one of refit's playbooks. `changed` has the `limit`, or variables; None leaves one out."""
        limit = changed.pop("limit", self.limit)
        words = ["ansible-playbook", *(self.playbooks if name == "migrate" and self.playbooks else [f"refit.k8s.{name}"]), *self.options]
        if limit:
            words += ["--limit", limit]
        for variable, value in {**self.variables, **changed}.items():
            if value is not None:
                words += ["-e", _assignment(variable, value)]
        return shlex.join([*words, *flags])


def _assignment(name: str, value: Any) -> str:
    text = json.dumps(value) if isinstance(value, bool | int) else value
    return f"{name}={text}" if isinstance(text, str) and _PLAIN_WORD.fullmatch(text) else json.dumps({name: value})
