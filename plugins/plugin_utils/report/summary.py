"""What travels from one AWX job to the next: small whatever the fleet's size, and with no text from a node."""

from collections import Counter

from ..model.nested import Json, dig
from . import verdict


def for_awx(report: Json, deadline: str | None = None) -> Json:
    """The name must not start with refit_, since AWX hands it to later jobs as a variable."""
    summary = {
        "format": 1,
        "upgrade": report["verdict"]["upgrade"],
        "migration": report["verdict"]["migration"],
        "outcome": dig(report, "run", "outcome"),
        "fingerprint": report["plan"]["fingerprint"],
        "deadline": deadline or "",
        "batches": len(report["plan"]["batches"]),
        "nodes": Counter(map(verdict.state_of, report["nodes"].values())),
        "out_of_service": Counter(entry["state"] for entry in report["out_of_service"].values()),
        "blockers": Counter(item["id"] for item in report["findings"] if item["severity"] == "blocker"),
        "drift": Counter(item["id"] for item in verdict.drift(report)),
    }
    return {f"k8s_refit_{report['command']}": summary}


def of_status(status: Json) -> Json:
    summary = {
        "format": 1,
        "is_locked": bool(status["lock"]),
        "is_silent": bool(dig(status, "lock", "is_silent")),
        "nodes": status["counts"],
        "awaiting_finalize": [name for name, part in status["shared"].items() if part["awaiting_finalize"]],
        "seconds_left": dig(status, "time_left", "seconds"),
    }
    return {"k8s_refit_status": summary}
