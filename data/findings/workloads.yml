---
link: https://kubernetes.io/docs/tasks/debug/debug-application/debug-running-pod/
findings:
  workload.not_recovered:
    severity: blocker
    waivable: true
    only_in_a_roll: true
    fix: >-
      Repair the workload, or raise refit_verify_timeout if it is slow to start. If it was scaled down or deleted on purpose, waive this for it.
  node.unwell:
    severity: blocker
    waivable: true
    only_in_a_roll: true
    fix: >-
      Repair the node, or roll it back. The next run watches it again before it starts another. If the migration is not the cause, waive this
      for the node.
  workload.unwell:
    severity: blocker
    waivable: true
    fix: >-
      Repair the workload, or roll the migrated nodes back. On cgroup v2 an OOM kill ends the whole container, unless
      refit_single_process_oom_kill is set. If the migration is not the cause, waive this for the workload.
