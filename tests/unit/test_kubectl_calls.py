import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils.upgrade import kubectl_calls, scan
from tests.snapshots import found, put, report_of

SCRIPT = "#!/bin/sh\n# kubectl exec pod ls \\\nkubectl -n prod \\\n  exec -it web \\\n  ls /\nkubectl run x \\\n  -f pod.yaml\nkubectl exec web \\\n  -- ls\n"


@pytest.mark.parametrize(
    ("line", "verb"),
    [
        ("kubectl exec web ls", "exec"),
        ("kubectl exec -it -n prod web -c app bash", "exec"),
        ("kubectl --context prod -n=x exec deploy/web sh -c 'ls -- x'", "exec"),
        ("kubectl exec -f pod.yaml date", "exec"),
        ("sudo -u ops /usr/local/bin/kubectl exec web ls | tee -- log", "exec"),
        ("kubectl exec web ls # -- is missing", "exec"),
        ("kubectl exec web ls; kubectl exec web -- ls", "exec"),
        ("kubectl exec $(kubectl get pod -o name | head -1) ls", "exec"),
        ('echo "it has $(kubectl exec web cat /version)"', "exec"),
        ("x=`kubectl exec web ls`", "exec"),
        ('ssh admin "kubectl exec web ls"', "exec"),
        ("sh 'kubectl exec web ls'", "exec"),
        ('os.system("kubectl exec web ls")', "exec"),
        ("echo start && kubectl exec web ls", "exec"),
        ("\t@$(KUBECTL) $(FLAGS) exec $$POD ls", "exec"),
        ('"${KUBECTL:-kubectl}" exec "$pod" ls', "exec"),
        ("{{ bin_dir }}/kubectl exec {{ pod | quote }} ls", "exec"),
        ("kubectl run -f pod.yaml", "run"),
        ("kubectl -n x run web --image=nginx --filename=pod.yaml", "run"),
        ("kubectl run web --image busybox tail -f /dev/null", "run"),
        ("kubectl run web -fpod.yaml -- ls", "run"),
    ],
)
def test_an_outdated_call_is_found(line, verb):
    assert kubectl_calls.find("script", f"first\n{line}\n") == [(2, verb)]


@pytest.mark.parametrize(
    "line",
    [
        "kubectl apply -f run",
        "kubectl -n run apply -f pod.yaml",
        "kubectl logs -f exec one two",
        "kubectl --namespace exec get pod web",
        "kubectl run web --image=busybox -- tail -f /dev/null",
        "kubectl run web --image=x --force --field-manager=me",
        "kubectl run web --image=x -o yaml --dry-run=client | kubectl apply -f -",
        "kubectl run web --image=x && rm -f file",
        'kubectl run web --overrides=\'{"args": ["tail", "-f"]}\'',
        "kubectl run $(basename -f x) --image=y",
        "kubectl exec web -- tail -f log",
        "kubectl exec web '--' ls",
        'kubectl exec "$(kubectl get pod -l "a=b" -o name | head -1)" -- ls',
        "kubectl exec ${{ env.POD || 'web' }} -- ls",
        "kubectl exec 2>&1 web -- ls",
        "kubectl exec -n prod -c app web > out.txt 2>&1",
        'kubectl exec "$@"',
        "kubectl exec --help",
        "# kubectl exec web ls",
        "// kubectl exec web ls",
        'echo "try kubectl exec web ls"',
        "if x; then echo use kubectl exec web ls; fi",
        'print("kubectl exec failed on the node")',
        "docker exec kubectl ls /; mykubectl exec web ls",
    ],
)
def test_a_look_alike_is_left_alone(line):
    assert kubectl_calls.find("script", line) == []


def test_a_call_is_followed_across_continuation_lines():
    assert kubectl_calls.find("deploy.sh", SCRIPT) == [(3, "exec"), (6, "run")]
    assert kubectl_calls.find("deploy.ps1", "kubectl exec web `\n  -- ls\nkubectl.exe exec web `\n  ls\n") == [(3, "exec")]


def test_yaml_is_read_as_its_runner_would():
    text = """\
steps:
  - name: Use kubectl exec to list files
    run: >-
      kubectl exec web
      -- ls
  - run: > # kubectl
      kubectl get pods &&
      kubectl exec web
      ls
  - run: |
      kubectl exec web ls
      -- not part of it
  - script: ["kubectl run x -f y"]
  - argv: [kubectl, exec, web, ls]
  - command: [kubectl, exec, web, -i, sh]
    args: [--, ls]
  - command: [kubectl]
    args: [exec, web, ls]
"""
    assert kubectl_calls.find("ci.yml", text) == [(8, "exec"), (11, "exec"), (13, "run"), (14, "exec"), (17, "exec")]


def test_a_template_that_is_no_yaml_is_still_searched():
    assert kubectl_calls.find("job.yaml", "{{- if .on }}\nrun: kubectl exec {{ .pod }} ls\nname: Use kubectl exec on it\n{{- end }}\n") == [
        (2, "exec")
    ]


def test_only_the_code_in_markdown_counts():
    assert kubectl_calls.find("README.md", "Use kubectl exec to get a shell.\n```sh\nkubectl exec web sh\n```\n") == [(3, "exec")]


PIECES = ["kubectl", " exec ", " run ", "-f", "--", " x", "\\", "\n", *"\"'`$(){}<>|;&#: -[]", "$(", "{{", "&a ", "*a"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(["a.sh", "a.yml", "a.md"]))
def test_any_text_gives_only_lines_that_name_kubectl(text, name):
    assert all(
        "kubectl" in text.split("\n")[line - 1]
        for line, _verb in kubectl_calls.find(name, f"{text}\nkubectl exec a b")
        if line <= text.count("\n")
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_how_a_file_was_saved_makes_no_difference(tmp_path, encoding, newline):
    (tmp_path / "deploy.sh").write_text(f"{SCRIPT}# café\n", encoding, newline=newline)
    assert [(call["line"], call["verb"]) for call in scan.of([str(tmp_path)], "")["calls"]] == [(3, "exec"), (6, "run")]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_a_script_in_utf_16_is_unread_and_a_program_is_passed_over(tmp_path, encoding):
    (tmp_path / "deploy.ps1").write_text(SCRIPT, encoding)
    (tmp_path / "kubectl").write_bytes(b"\x7fELF\0\0kubectl exec pod date")
    found = scan.of([str(tmp_path)], "")
    assert (found["calls"], list(found["unread"])) == ([], [str(tmp_path / "deploy.ps1")])


def test_folders_are_searched_and_findings_have_the_place_but_not_the_text(snapshot, tmp_path, monkeypatch):
    repository = tmp_path / "repository"
    for name in ("ci/Makefile", ".git/hook", "refit-report/report.json", "notes.txt"):
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text("all:\n\tkubectl --token hunter2 exec db psql\n\tkubectl run -f x\n")
    (repository / "program").write_bytes(b"\x7fELF\0 kubectl exec a b")
    os.mkfifo(repository / "pipe")
    monkeypatch.chdir(repository)
    report = report_of(put(snapshot, {"top.scan": scan.of([str(repository), str(repository / "ci")], str(repository / "refit-report"))}))
    calls = found(report, "kubectl.exec_without_dashes") + found(report, "kubectl.run_filename")
    assert [(item["subject"], item["severity"]) for item in calls] == [("ci/Makefile:2", "warning"), ("ci/Makefile:3", "warning")]
    assert report["scanned_files"] == 1
    assert "hunter2" not in str(report) + str(snapshot)
