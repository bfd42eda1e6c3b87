---
release_summary: >-
  refit now migrates nodes that are old and hold data, and calls one done only when it has seen it so. Nodes of a proven kind are out of service
  a minute less. Stored state of 0.1.0 and 0.2.0 opens as it is, and no public name is gone. Many checks are new, so read the breaking changes,
  apply ``rbac/`` again and run ``assess`` before your next roll.
major_changes:
  - A roll waits for storage and for quorums, and stops daemons as the kubelet would.
  - refit finds what a reboot would lose before the drain, and compares the node afterwards.
  - A migration that has come undone is reported as drift, and ``migrate`` repairs it.
  - A node of a proven kind goes back in service after its checks, and is watched there.
breaking_changes:
  - The roles in ``rbac/`` have more rights. Run ``kubectl apply -f rbac/`` again, or add them to your own credentials.
    With the roles of 0.2.0, ``finalize`` does not end kube-proxy's split, refit can neither replace nor delete the plan that the cluster remembers,
    and Longhorn, Rook or CloudNativePG gets the blocker ``storage.unreadable``. With those of 0.1.0, it can also read no FelixConfiguration.
  - Fingerprints of 0.1.0 and 0.2.0 no longer match. Run ``refit.k8s.assess``, and have the new one approved. It covers the contents of all hooks,
    and its batch size cannot be edited. It no longer covers timeouts that differ by host. A node that ``migrate`` has left unfinished is finished
    without a new approval, and any unfinished node can be rolled back.
known_issues:
  - Nodes that 0.1.0 finished prove nothing for their kind, so the next run has a canary for it again. The record has their before and after,
    and no times or waivers.
  - Release 0.1.0 kept no extended attributes of the files that it edited, and a rollback cannot bring them back. Set them again by hand.
  - Release 0.1.0 did not record that it had pruned a node's backups. refit tells that from the files that it left, as ``docs/state.md`` describes.
    Where there are none, a rollback finds nothing to do.
  - Where 0.1.0 made a second switch of kube-proxy, ``rollback`` aims at the node's first mode. So it does for a static Pod or a unit whose
    ``finalize`` was run by 0.1.0. To reach another mode, run ``migrate`` with ``refit_kube_proxy_mode``.
