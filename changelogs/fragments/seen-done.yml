---
minor_changes:
  - The hook ``after_drain.yml`` runs on the drained node before refit's edits, and can ask for the reboot.
    Packages, a kernel or firmware then share refit's one drain and one reboot.
  - A batch shrinks to the room that there is, where it used to fail.
breaking_changes:
  - A file named ``after_drain.yml`` in ``refit_hooks_dir`` now runs as a hook. Rename one that your other hooks only include.
  - A file whose name nearly is a hook's, such as ``before-drain.yaml``, is refused. Rename it, or move it out of the folder.
  - A hook that uses ``meta`` to end its host or its play is refused, since it left the node cordoned. Use ``fail``.
  - A hook that is a dangling link is refused, and no longer skipped. Repair the link, or remove it.
  - A damaged annotation is the blocker ``node.progress_damaged`` or ``kube_proxy.split_damaged``. Run the command that the finding gives.
security_fixes:
  - After a kill or a cancel, nothing on the controller's disk yields a borrowed admin.conf, a client key or a Secret's value.
  - Terminal escapes and newlines in a failure's cause are no longer printed raw.
bugfixes:
  - A node is done only when it has been seen migrated and in service. refit looks again after each hook, before the uncordon and at the end of the run.
  - Room, a request to stop, the deadline and the Node's identity are checked at the cordon.
  - A drained node that someone uncordons is drained again before its kubelet stops.
  - A fault on the controller, such as a full disk, keeps the node cordoned, and neither restores nor releases it.
  - A run finishes a node whose progress annotation is removed while it is out.
  - A reverted kube-proxy DaemonSet, or a node that has lost its label, fails the run.
  - No etcd member restarts before the run has a snapshot, also with ``refit_max_restored``.
  - A cancelled playbook's workers no longer go on evicting Pods or renewing the lock.
  - A Lease that was made by hand counts as the lock.
  - A clock that steps back stores no negative time.
  - The status no longer advises ``finalize`` for migrations that have had it.
