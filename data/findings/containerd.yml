---
link: https://github.com/containerd/containerd/blob/main/docs/containerd-2.0.md
findings:
  containerd.already_2:
    severity: info
    fix: None. This release moves nodes off 1.x, and leaves a node on 2.x as it is.
  containerd.architecture_unsupported:
    severity: blocker
    fix: Upgrade containerd on this node by other means.
  containerd.config_imports:
    severity: blocker
    fix: This release edits a single file, and 1.x and 2.x merge imports differently. Merge the imported files into the main one.
  containerd.config_version:
    severity: blocker
    fix: Rewrite the file in the format of `version = 2`, with full plugin names. containerd 2 drops settings from an older one.
  containerd.cri_disabled:
    severity: blocker
    fix: Find the runtime and the file that the kubelet really uses. refit does not turn CRI on.
  containerd.mirrors_break_target:
    severity: blocker
    fix: Choose another refit_containerd_version. This one fails to load CRI when registry.mirrors is set.
  containerd.not_serving:
    severity: blocker
    fix: Repair containerd first; see `journalctl -u containerd`.
  containerd.other_runtime:
    severity: info
    fix: None. The node does not run containerd.
  containerd.setting_removed:
    severity: blocker
    fix: This release does not convert these settings. Replace them with their successors while the node is on 1.x.
  containerd.shared_with_docker:
    severity: blocker
    waivable: true
    fix: A drain does not move Docker's containers, and they would keep their old shims. Stop them, or waive this.
  containerd.target_unsupported:
    severity: blocker
    fix: Choose a refit_containerd_version from a known line.
  containerd.unit_unsupported:
    severity: blocker
    fix: Have containerd.service start containerd directly, with /usr/local/bin early in its PATH.
  containerd.unsupported_upgrade:
    severity: blocker
    waivable: true
    fix: >-
      Upstream supports 1.6 or 1.7 to 2.0, and 1.7 to 2.3; this release makes one hop. Choose such a refit_containerd_version,
      upgrade to 1.7 first, or waive this.
