---
minor_changes:
  - After ``assess``, ``migrate --check`` and ``stage``, the line ``Next:`` has the runbook's next step, and stops after the canaries.
  - The summary shows the costliest warnings first, and in words. The plan gives ``finalize`` a time.
  - After Ctrl-C, the last lines name the nodes that are out of service, the lock's holder and the command that resumes.
  - A checksum file may have the BSD form.
breaking_changes:
  - No node starts that would outlast a token or a client certificate which cannot be renewed. ``cluster.credentials_end`` says so beforehand,
    and blocks a run that could start none. Use credentials that outlast the roll, as from ``kubectl create token`` with ``--duration``.
  - The playbooks ``migrate``, ``rollback``, ``stage`` and ``finalize`` fail if the inventory has no hosts. Name the inventory with ``-i``.
bugfixes:
  - AWX's job page shows the whole summary, with the fingerprint and the failures.
  - Ansible's recap counts a node's failure against that node's host.
  - A converted static Pod is ``done`` under credentials that may not read its Secret, so ``refit-assess`` is enough to sign off.
  - A waiver is suggested only for blockers that take one, and a run that drains nothing speaks of no cordon.
  - The record has the whole duration of ``finalize``.
  - The refusal of a containerd config whose ``version`` is no number names that cause.
