---
minor_changes:
  - On k3s and RKE2, refit migrates cgroups, the operator's own static Pods and kube-proxy, on servers too. On k0s and MicroK8s it migrates cgroups.
    The warning ``node.distribution_untried`` says that none of them has run in refit's tests.
  - A containerd that a distribution brings no longer blocks its node. The warning ``containerd.bundled`` names the release that brings 2.x,
    and ``containerd.stale_template`` names a file that stands in its way.
  - The cgroup migration sets the driver of CRI-O, and of Docker behind cri-dockerd.
  - A containerd unit is migrated also where its ``PATH`` comes from an environment file, a later drop-in or systemd's own environment.
breaking_changes:
  - Nodes of k3s and RKE2 used to be blocked, so ``refit_leave_out`` passed them over. They are now drained and migrated.
    Use ``--limit`` to keep them out.
  - A node on which a unit of k3s, RKE2, k0s or MicroK8s could start in the place of the kubelet's has the blocker ``node.unit_ambiguous``.
    Enable the unit that runs the kubelet, and disable the other.
bugfixes:
  - An etcd member that gives a loopback address no longer counts as healthy because this node's own member answers there.
  - Pulls are proven through the kubelet's image endpoint, where it has one.
