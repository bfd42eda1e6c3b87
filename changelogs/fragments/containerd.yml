---
minor_changes:
  - A node that runs containerd 2.x is done only if its next start keeps it so. ``containerd.program_undone`` and ``containerd.config_undone``
    name the file, ``migrate`` repairs the node, and a later rollback arrives at the original files.
  - The warning ``containerd.past_end_of_life`` names a node whose containerd 2.x gets no more fixes.
  - The warning ``containerd.package_brings_runc`` says where Docker's package would change CPU weights with its runc.
  - The warning ``containerd.kubespray_logins`` says where Kubespray's next run may drop a registry's credentials.
breaking_changes:
  - Tables that containerd 1.x ignores in a config without a version line are dropped, and files that it ignores in ``certs.d`` stay unread.
    ``containerd.settings_kept_off`` reports both. They used to come into force, with a warning. If you meant them to apply, put them in force afterwards.
  - Beside an import of NVIDIA's toolkit, the main config goes to version 4 for containerd 2.3 and later. That used to be only advised.
    To keep an older version, set ``refit_containerd_config_version`` and waive ``containerd.drop_in_version``.
  - "``containerd.settings_wake_up`` is a blocker. It remains for settings that an import hides from 1.x. Remove them, or waive it."
  - "``containerd.drop_in_version`` is a blocker. Unset ``refit_containerd_config_version``, or waive it."
  - containerd 2.1.7, 2.2.2 and 2.2.3 have the blocker ``containerd.apparmor_too_old`` on a node with AppArmor 2. Choose a later patch, or waive it.
  - A node on containerd 2.x whose flags cannot be read is ``unknown``, and no longer ``done``. Remove the cause that ``containerd.not_checked`` names.
bugfixes:
  - An upgrade by package, its restore and its rollback wait for the package manager's lock. They used to fail with the kubelet stopped.
  - A registry's credentials in the config no longer block the target 2.4, which has kept them.
