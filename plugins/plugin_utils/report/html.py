"""The report as one page that loads nothing. It reads without its script, which only adds the filters."""

import base64
import hashlib
import re
from collections import Counter, defaultdict
from pathlib import Path

import jinja2

from ..model import wording
from ..model.nested import Json, dig
from . import finished_files, record_views, verdict, views, workloads

_FOLDER = Path(__file__).with_name("page")


def render(report: Json) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(counted=wording.counted, duration=wording.duration, some=wording.some, label=views.label)
    style, script = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("style.css", "filters.js"))
    rolled = views.rolled_nodes(report)
    return environment.get_template("report.html.j2").render(
        report=report,
        views=views,
        record_views=record_views,
        effect_on=workloads.sentence,
        advice_on=finished_files.advice,
        style=style,
        script=script,
        # Even markup that slipped past the escaping could neither run nor fetch.
        policy=f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
        outcome=report["run"] and verdict.outcome(report),
        fleet=_fleet(report),
        state_counts=Counter(verdict.shown_state(report, name) for name in report["nodes"]),
        rolled=rolled,
        phase_names=dict.fromkeys(phase["phase"] for node in rolled.values() for phase in node["phases"]),
        longest=max((sum(phase["seconds"] for phase in node["phases"]) for node in rolled.values()), default=0) or 1,
    )


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _fleet(report: Json) -> dict[str, list[Json]]:
    """The map's tiles, by the part of the cluster that they are in."""
    parts = defaultdict(list)
    # node-2 comes before node-10.
    for name in sorted(report["nodes"], key=lambda name: re.sub(r"\d+", lambda digits: digits.group().zfill(12), name)):
        states, details = views.shown_states(report, name), report["details"].get(name, {})
        part = "Control plane" if details.get("control_plane") else f"Zone {details['zone']}" if details.get("zone") else "Workers"
        runs = dig(details, "runs", default={})
        summary = [f"{views.label(key)}: {views.label(state)}" + f" ({runs.get(key)})" * (key in runs) for key, state in states.items()]
        parts[part].append(
            {"name": name, "state": verdict.shown_state(report, name), "states": states, "runs": runs, "summary": ", ".join(summary)}
        )
    return dict(sorted(parts.items()))
