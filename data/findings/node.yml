---
link: https://kubernetes.io/docs/tasks/administer-cluster/kubelet-config-file/
findings:
  node.flags_unknown:
    severity: blocker
    fix: >-
      Behind a shell or a script, only the running process shows the flags. Restart the service and assess again, or have its unit start the
      program directly.
  node.distribution_untried:
    severity: warning
    fix: Watch the canary, and have its console at hand.
  node.runtime_not_serving:
    severity: blocker
    fix: Repair the runtime first.
  node.unit_ambiguous:
    severity: blocker
    fix: Enable the unit that runs the kubelet, and disable the other.
