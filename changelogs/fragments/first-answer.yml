---
minor_changes:
  - The playbook ``assess`` works with a kubeconfig and no inventory. It reports the runtimes, kube-proxy's mode and the checks on API objects.
  - Where the credentials may get ``nodes/proxy``, ``assess`` asks the kubelet of each Node whose host it has not read for the cgroup version,
    its settings and the static Pods' references. The optional role in ``rbac/optional/kubelets.yaml`` gives that right.
breaking_changes:
  - Several Nodes that were not inspected share one ``node.not_inspected`` and one ``upgrade.not_checked``, with the subject ``hosts``.
    A program finds their names under ``uninspected`` in the ``report.json`` of ``assess``. Waivers that name a Node still hold.
  - The upgrade checks also judge Nodes that were not inspected, by what the API and their kubelets tell. A pipeline that assesses part of
    a cluster with ``--limit`` can therefore meet blockers on the other Nodes. Migrate those, or waive the findings.
