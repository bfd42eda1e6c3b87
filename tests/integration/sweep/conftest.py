"""What makes hundreds of rolls quick, and lets one of them run alone."""

import collections
import contextlib
import functools
import os
import pickle
import re
import shlex

import pytest

from plugins.module_utils.host import Host
from plugins.plugin_utils.api import events
from plugins.plugin_utils.api.connection import Connection
from plugins.plugin_utils.formats import toml_text, yaml_reader, yaml_splice, yaml_text
from plugins.plugin_utils.model import history

RESOURCE = re.compile(r"(?:/api/v1|/apis/[^/]+/[^/]+)?(?:/namespaces/[^/]+(?=/))?/(\w+)")


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """The same few files are parsed in every run, which would be a third of these tests' time. No disk loses power here, either."""
    monkeypatch.setattr(os, "fsync", lambda _descriptor: None)
    # No step depends on an Event or on an old turn, and one Node would collect hundreds of each.
    monkeypatch.setattr(events, "_send", lambda *_arguments: None)
    monkeypatch.setattr(history, "_MOST_BYTES", 0)

    def remembering(parse, key):
        results = {}

        @functools.wraps(parse)
        def cached(*arguments, **options):
            arguments += tuple(options.values())
            if key(*arguments) not in results:
                results[key(*arguments)] = pickle.dumps(parse(*arguments))
            return pickle.loads(results[key(*arguments)])

        return cached

    monkeypatch.setattr(yaml_reader, "load", remembering(yaml_reader.load, lambda _name, text: text))
    monkeypatch.setattr(yaml_text.Document, "_parse", remembering(yaml_text.Document._parse, lambda _document, text: text))
    monkeypatch.setattr(yaml_splice, "edited", remembering(yaml_splice.edited, lambda *arguments: repr(arguments)))
    monkeypatch.setattr(yaml_splice, "dump", remembering(yaml_splice.dump, lambda *arguments: repr(arguments)))
    monkeypatch.setattr(toml_text, "_load", remembering(toml_text._load, lambda *arguments: arguments))
    # No link in the image changes.
    monkeypatch.setattr(Host, "resolve", remembering(Host.resolve, lambda _host, *arguments: arguments))
    more_documents = remembering(yaml_text.Document.has_more_documents.fget, lambda document: document._text)
    monkeypatch.setattr(yaml_text.Document, "has_more_documents", property(more_documents))


@pytest.fixture(autouse=True)
def fewer_reads(monkeypatch, site):
    """Nobody else writes what these rolls read, so the API server's answer stands until they write an object of that resource."""
    answers, send = collections.defaultdict(dict), Connection.send

    def remembering(connection, method, path, *arguments):
        resource = RESOURCE.match(path)[1]
        if method != "GET":
            answers.pop(resource, None)
            return send(connection, method, path, *arguments)
        key = (path, *arguments)
        if key not in answers[resource]:
            answers[resource][key] = send(connection, method, path, *arguments)
        return answers[resource][key]

    monkeypatch.setattr(Connection, "send", remembering)
    yield
    monkeypatch.setattr(Connection, "send", send)


@pytest.fixture
def chosen(request):
    """Returns a filter for a test's cases by name, which leaves those that `--case` asks for."""

    def choose(cases):
        if not (left := {name: item for name, item in cases.items() if request.config.getoption("case") in name}):
            pytest.skip("--case names none of this test's cases")
        return left.items()

    return choose


@pytest.fixture
def case():
    """Returns a context that names the case in a failure. A failed case leaves its node as it is, so none runs after it."""

    @contextlib.contextmanager
    def naming(name):
        try:
            yield
        except Exception as error:
            error.add_note(f"To run this case alone: make sweep CASE={shlex.quote(name)}")
            raise

    return naming
