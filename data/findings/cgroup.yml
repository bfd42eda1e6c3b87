---
link: https://kubernetes.io/docs/concepts/architecture/cgroups/
findings:
  cgroup.argument_elsewhere:
    severity: blocker
    fix: Put the kernel's cgroup arguments, as plain words, in /etc/default/grub or in a drop-in that only appends.
  cgroup.bootloader_unsupported:
    severity: blocker
    fix: >-
      This release edits only GRUB on Debian and Ubuntu. Boot the node with systemd.unified_cgroup_hierarchy=1 yourself, or replace it;
      refit then changes only the cgroup driver.
  cgroup.controller_disabled:
    severity: blocker
    fix: Remove cgroup_disable from the kernel's arguments and reboot.
  cgroup.driver_flag:
    severity: blocker
    fix: This release edits only the kubelet's config files. Move the driver from the flag to cgroupDriver in the --config file.
  cgroup.manager_checkpoint:
    severity: blocker
    waivable: true
    fix: >-
      The reboot can invalidate the checkpoint, which stops the kubelet, and this release does not set it aside.
      Waive this to try; a node whose kubelet fails is restored.
  cgroup.not_started_at_boot:
    severity: blocker
    waivable: true
    fix: Enable the unit with systemctl, or waive this if something else starts it.
  cgroup.reserved_cgroup:
    severity: blocker
    fix: The systemd driver takes a reserved cgroup for a slice. Name a slice that exists, such as /system.slice.
  cgroup.runtime_unsupported:
    severity: blocker
    fix: This release sets the cgroup driver only for containerd. Leave the node out with --limit, or cgroup out of refit_migrations.
  cgroup.swap_returns:
    severity: blocker
    waivable: true
    fix: The reboot turns swap on, and the kubelet then exits. Remove the line from /etc/fstab, or waive this if the swap unit is masked.
  cgroup.system_old:
    severity: blocker
    waivable: true
    fix: cgroup v2 works here with fewer features than upstream advises. Upgrade the system, or waive this and judge by a canary.
  cgroup.system_too_old:
    severity: blocker
    fix: Replace the operating system; it cannot run Kubernetes on cgroup v2.
