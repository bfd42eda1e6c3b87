---
breaking_changes:
  - "``cgroup.old_jvm`` is a blocker for a running JVM that is known to be too old and has no limit on its heap.
    Update the JVM, set ``-Xmx``, or waive it for that Pod or its workload."
  - The blocker ``cgroup.entry_incomplete`` stops a node whose default boot entry lacks ``root=`` or another argument by which the running system found
    its root. Add the argument to that entry.
  - "``cgroup.argument_elsewhere`` also stops a node whose default GRUB entry is written by hand. Make a generated entry the default."
  - A YAML file that is indented with a tab is ``file.unreadable``, as it is for the kubelet. Indent it with spaces.
minor_changes:
  - Where ``update-grub`` or ``grub2-mkconfig`` would change other kernel arguments too, refit edits only the cgroup arguments in ``grub.cfg``,
    also in a rollback.
    ``cgroup.boot_files_differ`` now warns only of arguments that any reboot would change, and does so with BLS entries too.
  - A cgroup migration that has come undone is reported with its file, as ``cgroup.next_boot_v1``, ``cgroup.back_on_v1`` or ``cgroup.driver_reverted``.
  - "``cgroup.v1_path`` reads all unit files of the kubelet and containerd and their scripts, and follows braces and loops."
  - The upgrade checks know more of the feature gates that 1.38 removes or locks.
bugfixes:
  - On RHEL 8, the trial entry keeps ``root=`` where ``kernelopts`` comes from ``grub.cfg``.
  - On RHEL 8 with UEFI, refit edits the ``grubenv`` that GRUB reads, also if the one in ``/boot/grub2`` is no link to it.
  - A running node's bootloader is known by its files and programs. This admits Huawei Cloud EulerOS, UOS and Kylin on Debian, and refuses zipl.
  - A node that refit has migrated is no longer ``done`` when its default entry asks for cgroup v1, or has lost the argument that its systemd needs for v2.
  - A rollback gives a BLS entry that came with a later kernel the old cgroup arguments, also after a trial boot.
