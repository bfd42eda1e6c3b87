"""examples/hooks in real rolls of an image node, against Debian's Prometheus and Alertmanager on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from lab import monitoring, process
from tests.integration.conftest import api, cluster, control_plane_dir, kubeconfig, on_site, site
from tests.rolls import MIGRATED, ORIGINAL

# The fixtures of the integration tests.
__all__ = ["api", "cluster", "control_plane_dir", "kubeconfig", "on_site", "site"]

HOOKS = str(Path(__file__).parents[2] / "examples/hooks")
PROMETHEUS, ALERTMANAGER = "http://127.0.0.1:19090", "http://127.0.0.1:19093"


def call(url, body=None):
    with urlopen(Request(url, None if body is None else json.dumps(body).encode(), {"Content-Type": "application/json"})) as answer:
        return json.loads(answer.read() or "null")


class Monitoring:
    def __init__(self, folder):
        self._rules = folder / "rules.yml"
        self._write([])
        (folder / "prometheus.yml").write_text(json.dumps({"global": {"evaluation_interval": "1s"}, "rule_files": [str(self._rules)]}))
        (folder / "alertmanager.yml").write_text(json.dumps({"route": {"receiver": "none"}, "receivers": [{"name": "none"}]}))
        for name, url, program, options in (
            ("prometheus", PROMETHEUS, "prometheus", [f"--storage.tsdb.path={folder}/data", "--web.enable-lifecycle"]),
            ("alertmanager", ALERTMANAGER, "prometheus-alertmanager", [f"--storage.path={folder}/silences", "--cluster.listen-address="]),
        ):
            listen = f"--web.listen-address={url.removeprefix('http://')}"
            process.start(folder, name, *monitoring.command(program), f"--config.file={folder}/{name}.yml", listen, *options)
            process.wait_until(name, lambda url=url: urlopen(f"{url}/-/ready").status == 200, 60)

    def fire(self, *names):
        self._write(names)
        call(f"{PROMETHEUS}/-/reload", {})
        process.wait_until("the alerts", lambda: self._firing() == set(names), 60)

    def alert_states(self):
        """Raises an alert for two nodes, and returns by node whether Alertmanager suppresses it."""
        call(f"{ALERTMANAGER}/api/v2/alerts", [{"labels": {"alertname": "NodeDown", "node": name}} for name in ("one", "one-more")])
        return {alert["labels"]["node"]: alert["status"]["state"] for alert in call(f"{ALERTMANAGER}/api/v2/alerts")}

    def silences(self):
        return sorted(silence["status"]["state"] for silence in call(f"{ALERTMANAGER}/api/v2/silences"))

    def _firing(self):
        return {
            alert["labels"]["alertname"] for alert in call(f"{PROMETHEUS}/api/v1/alerts")["data"]["alerts"] if alert["state"] == "firing"
        }

    def _write(self, names):
        self._rules.write_text(json.dumps({"groups": [{"name": "all", "rules": [{"alert": name, "expr": "vector(1)"} for name in names]}]}))


@pytest.fixture
def watch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("monitoring")
    try:
        yield Monitoring(folder)
    finally:
        process.stop(folder)


@pytest.fixture
def webhook():
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies, server.url = [], f"http://127.0.0.1:{server.server_port}/secret-path"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def with_hooks(start, webhook, failing=None, variables=None, **settings):
    own = {"hook_prometheus_url": PROMETHEUS, "hook_alertmanager_url": ALERTMANAGER, "hook_webhook_url": webhook.url}
    own.update({"hook_blocking_alerts": ["CheckoutErrors"], "hook_gate_delay": 1, **(variables or {})})
    return start("refit.k8s.migrate", "-e", json.dumps(own), hooks_dir=HOOKS, failing=failing, **settings)


def test_a_chosen_alert_holds_the_roll_and_the_node_is_silenced_for_its_turn(site, on_site, watch, webhook):
    watch.fire("CheckoutErrors", "Unrelated")
    run = with_hooks(on_site, webhook, soak_time=5)
    process.wait_until("the gate", lambda: "FAILED - RETRYING" in run.output or not run.is_running, 120)
    assert (run.is_running, site.is_cordoned, watch.silences()) == (True, False, []), run.output
    watch.fire("Unrelated")
    process.wait_until("the cordon", lambda: site.is_cordoned or not run.is_running, 120, 0.1)
    assert watch.alert_states() == {"one": "suppressed", "one-more": "active"}, run.output
    run.succeeds()
    site.assert_runs(MIGRATED)
    assert (watch.alert_states()["one"], watch.silences(), webhook.bodies) == ("active", ["expired"], [])


def test_a_failure_is_posted_and_ends_the_silence(site, on_site, watch, webhook):
    run = with_hooks(on_site, webhook, failing={"one": "Install containerd"}).fails()
    site.assert_runs(ORIGINAL)
    (body,) = webhook.bodies
    assert body == {"text": run.report["run"]["messages"][0], "node": "one", "step": "Install containerd", "state": "restored"}
    assert (watch.silences(), site.lock_holder) == (["expired"], None)
    assert "secret-path" not in run.output + (run.report_dir / "report.json").read_text()


@pytest.mark.parametrize("cause", ["CheckoutErrors", "Prometheus does not answer"])
def test_a_gate_that_stays_shut_leaves_the_node_untouched(site, on_site, watch, webhook, cause):
    watch.fire("CheckoutErrors")
    variables = {"hook_gate_tries": 1}
    if cause != "CheckoutErrors":
        variables["hook_prometheus_url"] = f"{ALERTMANAGER}/no-prometheus"
    node = with_hooks(on_site, webhook, variables=variables).fails().report["run"]["nodes"]["one"]
    assert (node["cause"], node["state"], webhook.bodies[0]["state"]) == (f"the roll is held: {cause}", "untouched", "untouched")
