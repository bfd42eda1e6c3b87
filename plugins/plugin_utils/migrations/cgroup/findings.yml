---
link: https://kubernetes.io/docs/concepts/architecture/cgroups/
findings:
  cgroup.argument_elsewhere:
    severity: blocker
    fix: Put the kernel's cgroup arguments, as plain words, in /etc/default/grub or in a drop-in that only appends.
  cgroup.back_on_v1:
    severity: warning
    at_risk: result
    is_drift: true
    fix: Run refit.k8s.migrate, and correct whatever has changed that file.
  cgroup.boot_files_differ:
    severity: warning
    at_risk: node
    fix: Any reboot brings these changes, and a rollback keeps them. Make the default boot entry agree with the running boot if they are unwanted.
  cgroup.bootloader_unsupported:
    severity: blocker
    fix: Do as the evidence says on a drained node, or replace the node. refit then changes only the cgroup driver.
  cgroup.controller_disabled:
    severity: blocker
    fix: Remove cgroup_disable from the kernel's arguments and reboot.
  cgroup.driver_flag:
    severity: blocker
    fix: Start the kubelet with --config and without --cgroup-driver, set its present driver as cgroupDriver in that file, and restart it.
  cgroup.driver_overridden:
    severity: blocker
    fix: >-
      k3s and RKE2 choose the systemd driver themselves. Take the override out of kubelet-arg, the kubelet's config or containerd's template,
      then drain and reboot the node.
  cgroup.driver_reverted:
    severity: warning
    at_risk: node
    is_drift: true
    fix: Pods fail when the kubelet and containerd use different drivers. Run refit.k8s.migrate, and correct whatever has changed that file.
  cgroup.entry_incomplete:
    severity: blocker
    fix: The node may not find its root at the next boot, by refit or not. Give the default boot entry those arguments from /proc/cmdline.
  cgroup.gpu_reload:
    severity: warning
    at_risk: workload
    link: https://github.com/NVIDIA/nvidia-container-toolkit/issues/48
    fix: >-
      On the systemd driver, a `systemctl daemon-reload` can take GPUs from running containers. Inject them through CDI, or run
      `nvidia-ctk system create-dev-char-symlinks --create-all` at boot.
  cgroup.group_not_made:
    severity: blocker
    waivable: true
    fix: The kubelet would exit. Add a unit for that slice, and name it in kubelet.service's Wants=. Waive this if something else makes it on v2.
  cgroup.kept_for_boot:
    severity: info
    fix: None. Before the reboot, refit adds it to refit-kept.conf in /etc/modules-load.d or zz-refit-kept.conf in /etc/sysctl.d.
  cgroup.lost_at_boot:
    severity: blocker
    waivable: true
    fix: The reboot would undo it. Make that file agree with the running kernel, or waive this if the file is right.
  cgroup.manager_checkpoint:
    severity: info
    fix: None. refit sets the checkpoint aside before the reboot, and the kubelet writes a new one.
  cgroup.new_kernel:
    severity: warning
    at_risk: node
    fix: Reboot into the new kernel first, to change one thing at a time. A rollback stays on it.
  cgroup.next_boot_v1:
    severity: warning
    at_risk: result
    is_drift: true
    fix: Run refit.k8s.migrate, which makes the boot entry ask for v2.
  cgroup.no_trial_boot:
    severity: warning
    at_risk: node
    fix: Have the console at hand. If the node does not boot, give it this command line there.
  cgroup.no_way_back:
    severity: blocker
    waivable: true
    fix: After the next boot, by refit or not, this node cannot return to cgroup v1. Waive this to go on with no rollback.
  cgroup.not_checked:
    severity: warning
    at_risk: node
    fix: Remove the cause and assess again, or check this yourself.
  cgroup.not_started_at_boot:
    severity: blocker
    waivable: true
    fix: Enable the unit with systemctl, or waive this if something else starts it.
  cgroup.old_jvm:
    severity: blocker
    waivable: true
    fix: >-
      It would size its heap by the node's memory, and be OOM-killed. Use OpenJDK 8u372, 11.0.16, 15 or later, or set -Xmx.
      With -Xmx, or where the version cannot be told, this is only a warning.
  cgroup.jvm_on_new_kernel:
    severity: warning
    at_risk: workload
    link: https://bugs.openjdk.org/browse/JDK-8349988
    fix: It may size its heap by the node's memory. Use OpenJDK 25 or an update with the fix for JDK-8349988, or set -Xmx.
  cgroup.old_runtime_image:
    severity: warning
    at_risk: workload
    fix: It may size itself by the node's memory. Use Node.js 18.18 or 20.3, .NET 6, cAdvisor 0.43 or later. A tag is only a hint.
  cgroup.oom_setting_unknown:
    severity: blocker
    fix: Upgrade the kubelet to 1.32 or later first, or leave refit_single_process_oom_kill off.
  cgroup.pod_mounts_cgroups:
    severity: warning
    at_risk: workload
    fix: The files there have other names and places on v2. Check that this version of the program reads them.
  cgroup.realtime_process:
    severity: blocker
    waivable: true
    fix: >-
      On this kernel they can keep v2's cpu controller off, and Pods then fail. Turn their real-time scheduling off, or waive this and
      judge by a canary.
  cgroup.reboot_pending:
    severity: info
    fix: Run refit.k8s.migrate, which drains the node and reboots it. There is no old entry to fall back on.
  cgroup.reserved_cgroup:
    severity: blocker
    fix: The systemd driver takes a reserved cgroup for a slice. Name a slice that exists, such as /system.slice.
  cgroup.runtime_unsupported:
    severity: blocker
    fix: refit knows containerd, CRI-O and cri-dockerd at their usual sockets. Leave the node out with --limit, or cgroup out of refit_migrations.
  cgroup.swap_returns:
    severity: blocker
    waivable: true
    fix: The reboot turns swap on, and the kubelet then exits. Remove it from the boot, or waive this if its unit is masked.
  cgroup.system_old:
    severity: blocker
    waivable: true
    fix: cgroup v2 works here with fewer features than upstream advises. Upgrade the system, or waive this and judge by a canary.
  cgroup.system_too_old:
    severity: blocker
    fix: Replace the operating system; it cannot run Kubernetes on cgroup v2.
  cgroup.system_untested:
    severity: warning
    at_risk: node
    fix: The edits for it were tested only on files. Watch the canary, and have its console at hand.
  cgroup.v1_path:
    severity: warning
    at_risk: node
    fix: On v2 that path is gone, and creating it makes a stray group. Remove the line, or use the unit's own resource settings.
  cgroup.oom_setting_theirs:
    severity: blocker
    fix: Set singleProcessOOMKill to true where the distribution takes the kubelet's settings from, or turn refit_single_process_oom_kill off.
  cgroup.quorum_unknown:
    severity: blocker
    waivable: true
    fix: refit cannot ask that store for its quorum. Take a backup, check that it can spare this node, and waive this for the node.
