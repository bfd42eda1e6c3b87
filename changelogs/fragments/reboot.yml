---
minor_changes:
  - After a reboot, a node is compared with what it ran before. Lost modules, mounts, addresses, routes and services, and changed sysctls,
    are its ``after_reboot`` in the report, and a canary's are on the screen.
  - The files that keep modules and sysctls through a reboot are written through the node's journal. They still outlast a rollback.
breaking_changes:
  - A node whose reboot would lose a mount with data, its name, the API server's line in ``/etc/hosts``, the resolver's file or huge pages,
    or would turn on SELinux or a stopped firewall, is blocked by a ``reboot.*`` finding. Make the boot agree with the node, or waive it.
  - The checks before a reboot, with ``cgroup.lost_at_boot``, ``cgroup.swap_returns`` and ``cgroup.not_started_at_boot``, also hold for a
    rollback and for a reboot that ``after_drain`` asks for. Give those runs the same waivers.
  - A node that has lost one of those things in its reboot fails with that finding as the cause. A waiver for it turns the loss into a note.
  - A switch from ipvs mode is blocked by ``reboot.forwarding_lost`` where a file that is applied after refit's own turns IP forwarding off.
    Correct that file, or waive it.
bugfixes:
  - A node whose boot runs ``swapoff`` is no longer blocked by ``cgroup.swap_returns``.
  - The file ``/etc/sysctl.conf`` counts as the last word where tuned, ``sysctl --system`` or ``sysctl -p`` runs at boot.
