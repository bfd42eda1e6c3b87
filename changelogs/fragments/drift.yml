---
minor_changes:
  - The reports give the finished text, without secrets, of each edited file that Puppet, Salt, Chef, ansible-pull or nodeup may put back.
  - A finding that says that a migration has come undone has ``is_drift`` in ``report.json``, and AWX's artifact counts them under ``drift``.
  - The warning ``static_pods.undone`` names a manifest, or a file with the kubelet's override of the gate, that was put back.
  - >-
    ``awx/load.yml`` creates a nightly schedule that assesses with ``refit_fail_on_blockers``. Run it again to get the schedule.
breaking_changes:
  - A file that a migration edits and that a configuration agent manages, or may manage, is the blocker ``file.owned`` or ``file.may_be_owned``.
    Change the file in the agent's source, and waive the finding.
  - With ``refit_fail_on_blockers``, ``assess`` also fails for drift, such as ``static_pods.stale``, and for ``static_pods.rotation_unknown``.
    Run ``migrate`` for the first, and let the credentials get the object for the second, or waive the finding.
  - A running Job that an eviction would fail for good is the blocker ``drain.job_fails``. Let it end, set ``jobs`` in ``refit_drain_wait``,
    or waive the finding.
  - A rollback that would stop a static Pod, because the kubelet has reached 1.34 since the conversion, has the blocker
    ``static_pods.rollback_loses_pod``. Leave ``static_pods`` out of ``refit_migrations``, or waive the finding.
bugfixes:
  - The probe Pod of a node that already runs containerd 2 uses a pause image that the node has.
