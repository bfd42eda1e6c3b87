---
link: https://github.com/containerd/containerd/blob/main/docs/containerd-2.0.md
findings:
  containerd.already_2:
    severity: info
    fix: None. This release moves nodes off 1.x, and leaves a node on 2.x as it is.
  containerd.apparmor_too_old:
    severity: blocker
    waivable: true
    link: https://github.com/containerd/containerd/pull/13268
    fix: After the next reboot no container with the default profile would start. Choose a later patch, or waive this if CRI has AppArmor off.
  containerd.architecture_unsupported:
    severity: blocker
    fix: Upgrade containerd on this node by other means.
  containerd.artifact_missing:
    severity: blocker
    fix: Put upstream's file and its .sha256sum file in refit_artifact_dir, under their own names.
  containerd.config_imports:
    severity: blocker
    fix: Create the file, or remove it from `imports`. containerd does not start without it.
  containerd.config_managed:
    severity: warning
    at_risk: result
    fix: Its next run undoes the migration. Set the new version, the driver and the registries there too.
  containerd.config_undone:
    severity: warning
    at_risk: result
    is_drift: true
    fix: Run refit.k8s.migrate, and correct whatever wrote the file. Where a blocker names the same file, mend that by hand first.
  containerd.config_version:
    severity: blocker
    fix: Choose a lower refit_containerd_config_version, or a later refit_containerd_version.
  containerd.cri_disabled:
    severity: blocker
    fix: Find the runtime and the file that the kubelet really uses. refit does not turn CRI on.
  containerd.cri_dockerd:
    severity: info
    fix: None for this migration. Docker's packages bring their own containerd, and its disabled CRI plugin is correct.
  containerd.defaults_change:
    severity: info
    fix: Set a key to false in the config to keep it off. 2.x also turns on NRI, and its default seccomp profile blocks io_uring.
  containerd.driver_mismatch:
    severity: warning
    fix: None. containerd 2 would impose its driver on the kubelet, so refit sets it to the kubelet's on the drained node.
  containerd.drop_in_version:
    severity: blocker
    waivable: true
    fix: >-
      containerd 2.3 does not start if an import has a higher version than the main file. Unset refit_containerd_config_version, or waive
      this if the toolkit has RUNTIME_CONFIG_SOURCE=file.
  containerd.embedded:
    severity: blocker
    fix: refit migrates k3s and RKE2 only where a systemd unit starts them. Leave the node out with --limit.
  containerd.kubespray_logins:
    severity: warning
    at_risk: result
    link: https://github.com/kubernetes-sigs/kubespray/issues/12296
    fix: >-
      refit keeps them, but from 2.28 on Kubespray ignores containerd_registry_auth for containerd 2. Before its next run, put them in
      containerd_extra_args, or in a header in containerd_registries_mirrors.
  containerd.mirrors_break_target:
    severity: blocker
    fix: Choose another refit_containerd_version. This one fails to load CRI when registry.mirrors is set.
  containerd.no_space:
    severity: blocker
    fix: Free 100 MiB there. containerd 2 rewrites its database when it first starts.
  containerd.not_checked:
    severity: warning
    at_risk: node
    fix: Remove the cause and assess again, or check this yourself.
  containerd.not_serving:
    severity: blocker
    fix: Repair containerd first.
  containerd.other_runtime:
    severity: info
    fix: None for this migration. For CRI-O, keep its minor version in step with the kubelet's.
  containerd.package_brings_runc:
    severity: warning
    link: https://github.com/opencontainers/runc/issues/4896
    fix: From runc 1.3.2 on, containers get other CPU weights on cgroup v2. To keep today's runc, use refit_containerd_source=tarball.
  containerd.past_end_of_life:
    severity: warning
    link: https://github.com/containerd/containerd/blob/main/RELEASES.md
    fix: It gets no more fixes. refit leaves a node on 2.x as it is, so upgrade it to 2.3, the long-term line, by other means.
  containerd.program_undone:
    severity: warning
    at_risk: result
    is_drift: true
    fix: Run refit.k8s.migrate, which installs containerd 2 again, and correct whatever changed the file.
  containerd.registry_key_dead:
    severity: warning
    fix: refit drops these, since a registry's key has to be a bare host name. If you meant them to apply, correct the key before the migration.
  containerd.removed_feature_in_use:
    severity: blocker
    waivable: true
    fix: containerd 2 has removed these. `ctr deprecations list` says when each was last used. Replace its user, or waive this if it is gone.
  containerd.runc_old:
    severity: warning
    fix: It works, but user namespaces need 1.2. To have refit upgrade it, put runc in refit_artifact_dir or set refit_runc_url.
  containerd.runc_too_old:
    severity: blocker
    fix: Upgrade the runc package, or remove BinaryName so that refit can put a newer runc in /usr/local/bin.
  containerd.schema_1_image:
    severity: blocker
    waivable: true
    fix: containerd 2 cannot pull these images again. Push them again with a current tool, or waive this if nothing uses them.
  containerd.pull_failed:
    severity: blocker
    waivable: true
    only_in_a_roll: true
    fix: Compare containerd's registry settings before and after. If the registry itself is down, or runs on this node, waive this for its host.
  containerd.setting_lost:
    severity: blocker
    fix: Write the named setting into the config in a form that 2.x reads, or remove it if it is not needed. Then stage again.
  containerd.setting_misplaced:
    severity: warning
    fix: containerd 2.0 to 2.2 ignore these keys, and 2.3 applies them. Move them under io.containerd.cri.v1.runtime or .images.
  containerd.setting_removed:
    severity: blocker
    fix: Remove or replace the named setting while the node is on 1.x. Run criu from the PATH, and use overlayfs for aufs.
  containerd.settings_kept_off:
    severity: info
    fix: None. These have had no effect so far, and refit's edit keeps it so. If you meant them to apply, put them in force afterwards.
  containerd.settings_wake_up:
    severity: blocker
    waivable: true
    fix: These have had no effect so far, and would have. Remove those that you do not want, and waive this for the others.
  containerd.several_hops:
    severity: info
    fix: None. Each release is started once, with no Pod, so that it can update its data.
  containerd.shared_with_docker:
    severity: blocker
    waivable: true
    fix: A drain does not move Docker's containers, and they would keep their old shims. Stop them, or waive this.
  containerd.target_ended:
    severity: warning
    link: https://github.com/containerd/containerd/blob/main/RELEASES.md
    fix: It gets no more fixes. Choose the newest patch of 2.3, the long-term line.
  containerd.target_insecure:
    severity: warning
    link: https://github.com/containerd/containerd/security/advisories
    fix: Choose a later refit_containerd_version, or put one in refit_artifact_dir.
  containerd.target_unsupported:
    severity: blocker
    fix: Choose a refit_containerd_version from a known line, at a current patch.
  containerd.snapshotter_wakes_up:
    severity: blocker
    waivable: true
    fix: The setting has had no effect so far, and every image would have to be unpacked again. Remove it, or waive this.
  containerd.third_party_shim:
    severity: warning
    at_risk: workload
    fix: refit leaves these handlers as they are, and cannot start a Pod with them. Do that in the after_verify hook.
  containerd.unit_unsupported:
    severity: blocker
    fix: Have containerd.service start containerd directly. No drop-in that comes after refit's may set ExecStart.
  containerd.unproven:
    severity: warning
    at_risk: roll
    fix: Run refit.k8s.stage to prove that no setting is lost. refit.k8s.migrate also does, before its first drain.
  containerd.unsupported_upgrade:
    severity: blocker
    waivable: true
    fix: >-
      Put the releases of the supported path in refit_artifact_dir, choose another refit_containerd_version, or waive this. A package is
      always one hop.
  containerd.bundled:
    severity: warning
    fix: Upgrade the distribution to that release or a later one. refit does not replace a containerd that a distribution brings.
  containerd.stale_template:
    severity: warning
    fix: >-
      Before you upgrade the distribution, have the template extend the base one, or write the drop-in in config version 3.
