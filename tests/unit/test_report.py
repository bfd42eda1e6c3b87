from plugins.plugin_utils import settings
from plugins.plugin_utils.report import markdown, model, terminal
from tests.snapshots import put, run


def test_text_from_the_cluster_stays_text(snapshot):
    put(snapshot, {"cluster.kube_proxy.owner": "<img src=x>|\x1b[2J\n# [a](b)", "host.diffs.cgroup": ["+```\n"]})
    report = model.build("assess", snapshot, run(snapshot), settings.parse({}))
    assert "\x1b" not in terminal.render(report, "folder")
    text = markdown.render(report)
    assert r"\<img src=x>\| \[2J # \[a\](b)" in text
    assert "````diff\n+```\n" in text
