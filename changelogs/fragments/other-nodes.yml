---
minor_changes:
  - Windows and virtual Nodes are ``not_applicable``. They no longer stop ``finalize``, count against the batch size or decide kube-proxy's mode.
  - A Node that will never be migrated can be waived with ``finalize.node_not_done:NAME``, and ``assess`` says before the roll which need that.
  - On kubeasz, the warning ``kube_proxy.installer_resets`` names the setting that would put kube-proxy's old mode back.
breaking_changes:
  - A node of a managed or image-based pool, or one that is a Machine, has the blocker ``node.in_pool``. Replace it, or waive that to
    migrate it in place.
  - More owners of kube-proxy are recognised, among them k0s, Gardener, Fleet, Argo CD with only its instance label, and any controller
    that applies it on the server's side. They get the blocker ``kube_proxy.managed_elsewhere``. Change the mode in that owner,
    or pause it until ``finalize`` and waive the finding.
bugfixes:
  - The static Pod of sealos rules nftables mode out also where its node is not in the run.
