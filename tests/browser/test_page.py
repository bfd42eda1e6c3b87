"""report.html in a real browser, opened as a file."""

import copy

import pytest
from playwright.sync_api import expect

from plugins.plugin_utils.model.work import Failure
from plugins.plugin_utils.report import html
from tests import snapshots
from tests.browser import chromium
from tests.images import Image
from tests.snapshots import MIGRATED, POD, at, fleet_of, history_of, put, report_after, report_of, turn_of

MARKUP = "</script></pre></details>\"'><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7*7 }}"
PHASES = [{"phase": phase, "start": "2027-01-09T01:00:00+00:00", "seconds": seconds} for phase, seconds in (("drain", 20), ("apply", 60))]


@pytest.fixture(scope="module")
def browser():
    with chromium.started() as started:
        yield started


@pytest.fixture
def snapshot(tmp_path):
    return snapshots.of_two_nodes(Image.of_lab_node(tmp_path / "root"))


@pytest.fixture
def show(browser, tmp_path):
    """Returns a function that opens a report. The page may fetch nothing, raise no error and open no dialog."""
    path, events, pages = tmp_path / "report.html", [], []

    def note(event):
        events.append(event)

    def open_page(report, **options):
        path.write_text(html.render(report), encoding="utf-8")
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(120_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, note)
        page.on("request", lambda request: request.url == path.as_uri() or note(request))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert events == []


def shown_ids(page):
    return page.locator(".finding:visible .name code").all_inner_texts()


@pytest.mark.parametrize("scripts", [True, False])
def test_the_verdict_is_first_and_the_remedies_are_last(show, snapshot, scripts):
    page = show(report_of(snapshot), java_script_enabled=scripts)
    expect(page.locator("h1")).to_have_text("2 things stop this cluster from reaching Kubernetes 1.37.")
    assert page.locator("h1").bounding_box()["y"] < 150
    assert [
        part.get_attribute("id") for part in page.locator("main > *").all()
    ] == "verdict path fleet findings plan edits remedies".split()
    expect(page.get_by_text("+cgroupDriver: systemd")).to_be_visible()
    expect(page.locator("#plan .batch").last).to_contain_text("15 min")
    assert page.locator("#filters").is_visible() == scripts


def test_the_filters(show, snapshot):
    page = show(report_of(put(snapshot, {"host.system.systemd": 219})))
    everything = shown_ids(page)
    page.get_by_label("warning").uncheck()
    page.get_by_label("info").uncheck()
    assert shown_ids(page) == ["cgroup.system_too_old", "upgrade.cgroup_v1", "upgrade.static_pod_references"]
    page.get_by_label("What the findings are about").select_option("migration")
    assert shown_ids(page) == ["cgroup.system_too_old"]
    page.get_by_label("Search the findings").fill("(no such [text")
    expect(page.get_by_text("No findings.")).to_be_visible()
    page.locator("#path").get_by_text("upgrade.ipvs").click()
    assert shown_ids(page) == ["upgrade.ipvs"]
    page.get_by_label("Search the findings").fill("")
    assert shown_ids(page) == everything


def test_text_from_the_cluster_stays_text(show, snapshot):
    labels = {"topology.kubernetes.io/zone": MARKUP, "karpenter.sh/nodepool": MARKUP}
    changes = {"cluster.kube_proxy.owner": MARKUP, "host.diffs.cgroup": [f"+{MARKUP}\n"], "host.system.os": MARKUP, "node.labels": labels}
    put(snapshot, {**changes, "cluster.version": f"v1.34.3{MARKUP}", "host.measurements": {MARKUP: 1}})
    turn = turn_of(phases=("drain",), holder=MARKUP, waivers={MARKUP: MARKUP}).failing(MARKUP, MARKUP, "kept", at(1))
    put(snapshot, {"node.history": history_of(turn), "node.cordoned": True, "cluster.pods": {MARKUP: [{**POD, "workload": MARKUP}]}})
    snapshot["cluster"]["nodes"][MARKUP] = snapshot["cluster"]["nodes"].pop("a")
    failure = Failure(MARKUP, MARKUP, "kept")
    page = show(report_after(snapshot, snapshot, {MARKUP: PHASES}, failures={MARKUP: failure}))
    for part in ("out-of-service", "verdict", "fleet", "record", "findings", "plan", "workloads", "edits", "timeline", "remedies"):
        assert MARKUP in page.locator(f"#{part}").text_content(), part
    page.locator("#fleet button").filter(has_text="onerror").click()
    expect(page.locator("#chosen")).to_contain_text(MARKUP)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_a_run_has_a_timeline_with_before_and_after(show, snapshot):
    put(snapshot, {"host.measurements": {"oom_kills": 3}})
    page = show(report_after(snapshot, put(copy.deepcopy(snapshot), {**MIGRATED, "host.measurements": {"oom_kills": 0}}), {"a": PHASES}))
    drain, apply = (page.locator(f"#timeline rect.{phase}").bounding_box() for phase in ("drain", "apply"))
    assert (apply["width"], apply["x"]) == pytest.approx((3 * drain["width"], drain["x"] + drain["width"]), abs=1)
    rows = [row.split("\t") for row in page.locator("#timeline tr.changed").all_inner_texts()]
    assert ["cgroup", "hybrid", "v2"] in rows
    assert ["oom kills", "3", "0"] in rows


def test_it_fits_a_phone_and_prints_unfolded(show, snapshot):
    page = show(report_after(snapshot, snapshot, {"a": PHASES}), viewport={"width": 375, "height": 700})
    assert page.locator("html").evaluate("root => root.scrollWidth") == 375
    page.get_by_label("Search the findings").fill("ipvs")
    page.pdf()
    assert page.locator("details:not([open], .rolled), .finding[hidden]").count() == 0


def test_one_node_can_be_found_among_five_thousand(show, snapshot):
    smaller, page = (show(report_of(fleet_of(snapshot, size), batch_size=5)) for size in (2000, 5000))
    assert page.locator("#fleet button").count() == 5000
    # From 2,000 nodes on every list is folded, and nothing but the map grows. Longer numbers may wrap a line.
    beside_the_map = "map => document.documentElement.scrollHeight - map.offsetHeight"
    assert page.locator("#fleet").evaluate(beside_the_map) - smaller.locator("#fleet").evaluate(beside_the_map) < 50
    assert page.locator("#fleet").bounding_box()["height"] < 5000, "the map takes less than a pixel for each node"
    page.locator('#fleet button[value="node-1066"]').click()
    expect(page.locator("#chosen")).to_contain_text("node-1066: cgroup: blocked (hybrid)")
    assert "cgroup.system_too_old" in shown_ids(page)
    page.locator('#fleet button[value="node-106"]').click()
    assert "cgroup.system_too_old" not in shown_ids(page)
    page.get_by_label("Search the findings").fill("default/bare-4960")
    expect(page.locator(".case:visible")).to_have_count(1)


def test_the_timeline_of_thousands_of_nodes_starts_with_the_one_that_failed(show, snapshot):
    fleet = fleet_of(snapshot, 5000)
    failures = {"node-4999": Failure("Reboot", "it did not come back", "kept")}
    page = show(report_after(fleet, fleet, dict.fromkeys(fleet["cluster"]["nodes"], PHASES), failures=failures))

    def element(selector):
        """Playwright's own locators take many seconds on a page of this size."""
        return page.evaluate_handle("selector => document.querySelector(selector)", selector).as_element()

    assert "node-4999 failed at the step 'Reboot'" in element("#timeline > .rolled").inner_text()
    last = "#timeline > .more > .rolled:last-child"
    assert not element(f"{last} table").is_visible()
    element("#timeline > .more > summary").click()
    element(f"{last} > summary").click()
    assert element(f"{last} table").is_visible()


def test_three_hundred_nodes_print_on_few_pages_that_name_each(show, snapshot):
    page = show(report_of(fleet_of(snapshot, 300), batch_size=5))
    assert page.pdf(format="A4").count(b"/Type /Page\n") in range(1, 11)
    page.emulate_media(media="print")
    assert "node-299" in page.locator("#plan").inner_text()
