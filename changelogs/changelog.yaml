---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release.
    release_date: '2026-12-25'
  0.2.0:
    changes:
      bugfixes:
        - A fault of the API no longer undoes a healthy node, and what refit cannot
          read is ``unknown``.
        - A node that keeps its connection and does nothing no longer holds a run
          without a limit.
        - A node with a snapshotter other than overlayfs can still pull on containerd
          2.1 and later. On one that 0.1.0 migrated, set ``use_local_image_pull =
          true`` under ``[plugins."io.containerd.cri.v1.images"]`` and restart containerd,
          or roll back and migrate again.
        - An approval also caps the batch size.
        - Calico's mode is worked out for each node, so that kube-proxy and Felix
          never get different ones.
        - The playbook ``awx/load.yml`` no longer fails at the first approval.
        - The playbook ``finalize`` hands kube-proxy over node by node, and never
          runs two on one node.
        - The report's Kubespray variables include containerd's checksum and kube-proxy's
          NodePort addresses.
        - refit snapshots the etcd member that the API server uses, and reads etcd's
          config file.
      major_changes:
        - Before the first drain, refit tries its API writes as dry runs. After each
          change it checks the node's Pod network, its pulls and its workloads.
        - Reports hold one record of the whole migration, across runs and controllers.
        - The playbook ``refit.k8s.status`` shows where a roll stands, from the API
          alone.
        - With ``refit_pacing=window``, a node starts as soon as the cluster has room
          for it.
      minor_changes:
        - A kind of node that is proven in the cluster needs no new canary, and ``refit_stop_after_canaries``
          stops a run after them.
        - A kube-proxy DaemonSet that is set up by flags is migrated.
        - Modules and sysctls that were set by hand are kept through the reboot.
        - Settings that concern one node may differ by group or host, and times take
          units such as ``15m``.
        - Systems with BLS entries get the trial boot, and ``refit_trial_boot=false``
          turns it off.
        - The AWX workflow has an approval before ``finalize``, and one deadline for
          all its jobs. Load it again to get them.
        - The default containerd is 2.3.7, or the newest 2.3 in ``refit_artifact_dir``.
          Under an approval from 0.1.0 it stays 2.3.4.
        - The hook ``after_failure`` is new, and ``examples/hooks`` has hooks for
          Alertmanager, Prometheus and a webhook.
        - The settings ``refit_leave_out``, ``refit_max_restored``, ``refit_finish_by_deadline``,
          ``refit_steer_pods`` and ``refit_drain_wait`` are new.
        - The upgrade checks know locked feature gates.
        - node_drain - ``state=uncordoned`` puts a node back in service.
      release_summary: refit now rolls large, mixed clusters within change windows,
        and shows what it is doing. Playbooks, RBAC roles and stored state of 0.1.0
        keep working. Apply ``rbac/`` again to get Events, a current plan in ``status``,
        and all of Calico's configurations.
    fragments:
      - 0.2.0.yml
    release_date: '2026-12-30'
  0.3.0:
    changes:
      breaking_changes:
        - A YAML file that is indented with a tab is ``file.unreadable``, as it is
          for the kubelet. Indent it with spaces.
        - A budget that can never open is the blocker ``drain.budget_never_opens``.
          Waive it where an operator that refit does not know opens it.
        - A damaged annotation is the blocker ``node.progress_damaged`` or ``kube_proxy.split_damaged``.
          Run the command that the finding gives.
        - A file named ``after_drain.yml`` in ``refit_hooks_dir`` now runs as a hook.
          Rename one that your other hooks only include.
        - A file that a migration edits and that a configuration agent manages, or
          may manage, is the blocker ``file.owned`` or ``file.may_be_owned``. Change
          the file in the agent's source, and waive the finding.
        - A file whose name nearly is a hook's, such as ``before-drain.yaml``, is
          refused. Rename it, or move it out of the folder.
        - A hook that is a dangling link is refused, and no longer skipped. Repair
          the link, or remove it.
        - A hook that uses ``meta`` to end its host or its play is refused, since
          it left the node cordoned. Use ``fail``.
        - A hook's file of tasks may have up to 256 KiB, and a snapshot up to 1 GiB.
          Split a larger hook with ``include_tasks``.
        - A kubeconfig with the auth-provider ``gcp`` is refused, as kubectl refuses
          it. Use an exec plugin.
        - A kubeconfig's ``as`` and its groups, UID and extra fields are obeyed. refit
          used to act with the user's own rights. Give the user whom it names refit's
          rights, or choose a context without it.
        - A node of a managed or image-based pool, or one that is a Machine, has the
          blocker ``node.in_pool``. Replace it, or waive that to migrate it in place.
        - A node on containerd 2.x whose flags cannot be read is ``unknown``, and
          no longer ``done``. Remove the cause that ``containerd.not_checked`` names.
        - A node on which a unit of k3s, RKE2, k0s or MicroK8s could start in the
          place of the kubelet's has the blocker ``node.unit_ambiguous``. Enable the
          unit that runs the kubelet, and disable the other.
        - A node that has lost one of those things in its reboot fails with that finding
          as the cause. A waiver for it turns the loss into a note.
        - A node whose reboot would lose a mount with data, its name, the API server's
          line in ``/etc/hosts``, the resolver's file or huge pages, or would turn
          on SELinux or a stopped firewall, is blocked by a ``reboot.*`` finding.
          Make the boot agree with the node, or waive it.
        - A roll waits for the Pods of every operator, and no longer only for ReplicaSets
          and StatefulSets. Waive ``workload.not_recovered`` for a workload that is
          scaled down or deleted on purpose meanwhile.
        - A rollback that would stop a static Pod, because the kubelet has reached
          1.34 since the conversion, has the blocker ``static_pods.rollback_loses_pod``.
          Leave ``static_pods`` out of ``refit_migrations``, or waive the finding.
        - A running Job that an eviction would fail for good is the blocker ``drain.job_fails``.
          Let it end, set ``jobs`` in ``refit_drain_wait``, or waive the finding.
        - A static Pod's manifest or a scanned script in UTF-16 is reported as not
          read, and such a kubeconfig is refused. Save it as UTF-8.
        - A switch from ipvs mode is blocked by ``reboot.forwarding_lost`` where a
          file that is applied after refit's own turns IP forwarding off. Correct
          that file, or waive it.
        - An OIDC issuer's certificate is always verified. For a private CA, set ``idp-certificate-authority``
          in the kubeconfig.
        - Beside an import of NVIDIA's toolkit, the main config goes to version 4
          for containerd 2.3 and later. That used to be only advised. To keep an older
          version, set ``refit_containerd_config_version`` and waive ``containerd.drop_in_version``.
        - Fingerprints of 0.1.0 and 0.2.0 no longer match. Run ``refit.k8s.assess``,
          and have the new one approved. It covers the contents of all hooks, and
          its batch size cannot be edited. It no longer covers timeouts that differ
          by host. A node that ``migrate`` has left unfinished is finished without
          a new approval, and any unfinished node can be rolled back.
        - Four findings are blockers for nftables mode, and make ``auto`` choose iptables.
          For nftables, or to finish a roll that has begun with it, settle or waive
          each. For ``kube_proxy.firewall``, allow forwarding for the Pod range and
          waive it. For ``kube_proxy.flush_at_boot``, take ``flush ruleset`` out of
          the file. For ``kube_proxy.masquerade_bit_lost``, give kube-proxy a config
          file. For ``kube_proxy.portmap_chain``, remove ``externalSetMarkChain``
          from the portmap plugin.
        - More owners of kube-proxy are recognised, among them k0s, Gardener, Fleet,
          Argo CD with only its instance label, and any controller that applies it
          on the server's side. They get the blocker ``kube_proxy.managed_elsewhere``.
          Change the mode in that owner, or pause it until ``finalize`` and waive
          the finding.
        - No node starts that would outlast a token or a client certificate which
          cannot be renewed. ``cluster.credentials_end`` says so beforehand, and blocks
          a run that could start none. Use credentials that outlast the roll, as from
          ``kubectl create token`` with ``--duration``.
        - Nodes of k3s and RKE2 used to be blocked, so ``refit_leave_out`` passed
          them over. They are now drained and migrated. Use ``--limit`` to keep them
          out.
        - Nodes that hold Pods of one StatefulSet or one operator's object go one
          at a time unless a budget guards those Pods. Add a PodDisruptionBudget to
          keep larger batches.
        - Of several files in ``KUBECONFIG``, the first one's current context counts,
          as under kubectl. Set ``refit_context`` if you mean another.
        - Several Nodes that were not inspected share one ``node.not_inspected`` and
          one ``upgrade.not_checked``, with the subject ``hosts``. A program finds
          their names under ``uninspected`` in the ``report.json`` of ``assess``.
          Waivers that name a Node still hold.
        - Tables that containerd 1.x ignores in a config without a version line are
          dropped, and files that it ignores in ``certs.d`` stay unread. ``containerd.settings_kept_off``
          reports both. They used to come into force, with a warning. If you meant
          them to apply, put them in force afterwards.
        - The blocker ``cgroup.entry_incomplete`` stops a node whose default boot
          entry lacks ``root=`` or another argument by which the running system found
          its root. Add the argument to that entry.
        - The checks before a reboot, with ``cgroup.lost_at_boot``, ``cgroup.swap_returns``
          and ``cgroup.not_started_at_boot``, also hold for a rollback and for a reboot
          that ``after_drain`` asks for. Give those runs the same waivers.
        - The cluster remembers an approval while its plan has nodes left, and holds
          runs without ``refit_approved_plan`` to it. To withdraw an approval, delete
          the ConfigMap ``kube-system/refit-approval``.
        - The controller needs the Python library ``kubernetes`` 37 or later, ``cryptography``
          42 or later, and ``PySocks`` for a SOCKS proxy. Run ``pip install -r requirements.txt``
          again, or build the execution environment again.
        - The node with a Longhorn volume's only healthy replica has the blocker ``storage.last_replica``.
          Add a replica, or waive it.
        - The playbooks ``migrate``, ``rollback``, ``stage`` and ``finalize`` fail
          if the inventory has no hosts. Name the inventory with ``-i``.
        - The roles in ``rbac/`` have more rights. Run ``kubectl apply -f rbac/``
          again, or add them to your own credentials. With the roles of 0.2.0, ``finalize``
          does not end kube-proxy's split, refit can neither replace nor delete the
          plan that the cluster remembers, and Longhorn, Rook or CloudNativePG gets
          the blocker ``storage.unreadable``. With those of 0.1.0, it can also read
          no FelixConfiguration.
        - The upgrade checks also judge Nodes that were not inspected, by what the
          API and their kubelets tell. A pipeline that assesses part of a cluster
          with ``--limit`` can therefore meet blockers on the other Nodes. Migrate
          those, or waive the findings.
        - The wait for storage has no timeout. Set ``refit_deadline``, or waive ``storage.recovering``
          for an object that will not recover.
        - Unless ``refit_soak_time`` is set, only canaries, control-plane nodes and
          etcd members soak while they are cordoned. Any other node goes back in service
          after its checks, and is watched there for 60 seconds. A fault in that time
          stops the roll with ``node.unwell``, and does not restore the node. Set
          ``refit_soak_time=60`` to have every node soak cordoned, as before.
        - With ``refit_fail_on_blockers``, ``assess`` also fails for drift, such as
          ``static_pods.stale``, and for ``static_pods.rotation_unknown``. Run ``migrate``
          for the first, and let the credentials get the object for the second, or
          waive the finding.
        - With a CNI that is not known to work beside nftables mode, such as Antrea,
          Kube-OVN, kube-router or Weave Net, ``auto`` chooses iptables. Set ``refit_kube_proxy_mode=nftables``
          to go there all the same, with the warning ``kube_proxy.cni_unknown``.
        - '``cgroup.argument_elsewhere`` also stops a node whose default GRUB entry
          is written by hand. Make a generated entry the default.'
        - '``cgroup.old_jvm`` is a blocker for a running JVM that is known to be too
          old and has no limit on its heap. Update the JVM, set ``-Xmx``, or waive
          it for that Pod or its workload.'
        - '``containerd.drop_in_version`` is a blocker. Unset ``refit_containerd_config_version``,
          or waive it.'
        - '``containerd.settings_wake_up`` is a blocker. It remains for settings that
          an import hides from 1.x. Remove them, or waive it.'
        - containerd 2.1.7, 2.2.2 and 2.2.3 have the blocker ``containerd.apparmor_too_old``
          on a node with AppArmor 2. Choose a later patch, or waive it.
        - refit renews an OIDC token only in a kubeconfig that it may write. Make
          the file writable, or use a service account.
      bugfixes:
        - A Lease that was made by hand counts as the lock.
        - A byte that is not UTF-8 no longer stops an edit of the kubelet's or kube-proxy's
          flags. It also stays as it is in GRUB's environment block and in boot entries.
        - A cancelled playbook's workers no longer go on evicting Pods or renewing
          the lock.
        - A clock that steps back stores no negative time.
        - A converted static Pod is ``done`` under credentials that may not read its
          Secret, so ``refit-assess`` is enough to sign off.
        - A damaged or oversized plan, snapshot or hook gives an error that names
          the file and the cause.
        - A drain leaves a stateful workload without a budget its majority, also in
          the module ``node_drain``.
        - A drained node that someone uncordons is drained again before its kubelet
          stops.
        - A fault on the controller, such as a full disk, keeps the node cordoned,
          and neither restores nor releases it.
        - A node is done only when it has been seen migrated and in service. refit
          looks again after each hook, before the uncordon and at the end of the run.
        - A node that refit has migrated is no longer ``done`` when its default entry
          asks for cgroup v1, or has lost the argument that its systemd needs for
          v2.
        - A node whose boot runs ``swapoff`` is no longer blocked by ``cgroup.swap_returns``.
        - A node whose kube-proxy runs in the mode that was asked for, and is set
          to start in another, is no longer ``done``.
        - A registry's credentials in the config no longer block the target 2.4, which
          has kept them.
        - A reverted kube-proxy DaemonSet, or a node that has lost its label, fails
          the run.
        - A rollback gives a BLS entry that came with a later kernel the old cgroup
          arguments, also after a trial boot.
        - A rotated OIDC refresh token is stored in the kubeconfig, so that a run
          no longer ends the operator's login.
        - A run finishes a node whose progress annotation is removed while it is out.
        - A running node's bootloader is known by its files and programs. This admits
          Huawei Cloud EulerOS, UOS and Kylin on Debian, and refuses zipl.
        - A waiver is suggested only for blockers that take one, and a run that drains
          nothing speaks of no cordon.
        - AWX's job page shows the whole summary, with the fingerprint and the failures.
        - An application's etcd on the node's network is no longer taken for the cluster's,
          which failed its node after the drain.
        - An etcd member that gives a loopback address no longer counts as healthy
          because this node's own member answers there.
        - An exec plugin runs again only once its token has expired, and its failure
          is given as the cause.
        - An upgrade by package, its restore and its rollback wait for the package
          manager's lock. They used to fail with the kubelet stopped.
        - Ansible's recap counts a node's failure against that node's host.
        - DaemonSet and static Pods get their preStop hooks and their own grace periods,
          and stop in order of priority. They used to be killed after 30 seconds.
        - In a window, a node no longer passes an earlier one whose task is slower
          to start.
        - No etcd member restarts before the run has a snapshot, also with ``refit_max_restored``.
        - On RHEL 8 with UEFI, refit edits the ``grubenv`` that GRUB reads, also if
          the one in ``/boot/grub2`` is no link to it.
        - On RHEL 8, the trial entry keeps ``root=`` where ``kernelopts`` comes from
          ``grub.cfg``.
        - Proxies work as under kubectl, by ``proxy-url``, ``HTTPS_PROXY`` and ``NO_PROXY``,
          with a login and with SOCKS5.
        - Pulls are proven through the kubelet's image endpoint, where it has one.
        - Room, a request to stop, the deadline and the Node's identity are checked
          at the cordon.
        - The API server and etcd may have an intermediate CA, or old certificates
          without key usage or key identifiers.
        - The file ``/etc/sysctl.conf`` counts as the last word where tuned, ``sysctl
          --system`` or ``sysctl -p`` runs at boot.
        - The probe Pod of a node that already runs containerd 2 uses a pause image
          that the node has.
        - The record has the whole duration of ``finalize``.
        - The refusal of a containerd config whose ``version`` is no number names
          that cause.
        - The static Pod of sealos rules nftables mode out also where its node is
          not in the run.
        - The status no longer advises ``finalize`` for migrations that have had it.
        - With ``auto``, kube-proxy keeps the mode of nodes that ``--limit`` leaves
          out, and the mode of a finalized DaemonSet.
      known_issues:
        - Nodes that 0.1.0 finished prove nothing for their kind, so the next run
          has a canary for it again. The record has their before and after, and no
          times or waivers.
        - Release 0.1.0 did not record that it had pruned a node's backups. refit
          tells that from the files that it left, as ``docs/state.md`` describes.
          Where there are none, a rollback finds nothing to do.
        - Release 0.1.0 kept no extended attributes of the files that it edited, and
          a rollback cannot bring them back. Set them again by hand.
        - Where 0.1.0 made a second switch of kube-proxy, ``rollback`` aims at the
          node's first mode. So it does for a static Pod or a unit whose ``finalize``
          was run by 0.1.0. To reach another mode, run ``migrate`` with ``refit_kube_proxy_mode``.
      major_changes:
        - A migration that has come undone is reported as drift, and ``migrate`` repairs
          it.
        - A node of a proven kind goes back in service after its checks, and is watched
          there.
        - A roll waits for storage and for quorums, and stops daemons as the kubelet
          would.
        - refit finds what a reboot would lose before the drain, and compares the
          node afterwards.
      minor_changes:
        - A Node that will never be migrated can be waived with ``finalize.node_not_done:NAME``,
          and ``assess`` says before the roll which need that.
        - A batch shrinks to the room that there is, where it used to fail.
        - A budget that is closed for now is waited for before the cordon, where the
          node's other Pods used to be down meanwhile.
        - A cgroup migration that has come undone is reported with its file, as ``cgroup.next_boot_v1``,
          ``cgroup.back_on_v1`` or ``cgroup.driver_reverted``.
        - A checksum file may have the BSD form.
        - A containerd that a distribution brings no longer blocks its node. The warning
          ``containerd.bundled`` names the release that brings 2.x, and ``containerd.stale_template``
          names a file that stands in its way.
        - A containerd unit is migrated also where its ``PATH`` comes from an environment
          file, a later drop-in or systemd's own environment.
        - A finding that says that a migration has come undone has ``is_drift`` in
          ``report.json``, and AWX's artifact counts them under ``drift``.
        - A node that runs containerd 2.x is done only if its next start keeps it
          so. ``containerd.program_undone`` and ``containerd.config_undone`` name
          the file, ``migrate`` repairs the node, and a later rollback arrives at
          the original files.
        - A refusal with ``plan.not_approved`` names the nodes, and the files, goals,
          waivers or hooks that differ. The report lists the hooks.
        - A window asks less often for the list of all Nodes, and its waiting nodes
          no longer all ask for room at each change. Each cordon still reads the Nodes
          anew.
        - After Ctrl-C, the last lines name the nodes that are out of service, the
          lock's holder and the command that resumes.
        - After ``assess``, ``migrate --check`` and ``stage``, the line ``Next:``
          has the runbook's next step, and stops after the canaries.
        - After a reboot, a node is compared with what it ran before. Lost modules,
          mounts, addresses, routes and services, and changed sysctls, are its ``after_reboot``
          in the report, and a canary's are on the screen.
        - Ansible's forks share more of their memory, and the plan and the reports
          of a large cluster take less CPU time.
        - Any part of an approved plan may run, with ``--limit`` or ``refit_migrations``.
          A node that has joined since is left out and named.
        - Before each cordon, a roll waits until Longhorn's volumes, Rook's Ceph and
          CloudNativePG's clusters are as healthy as they were. ``refit_storage_checks``
          adds other objects. Two holders of one Longhorn volume are never out together.
        - CNIs, load balancers and DNS caches are known by their images too, and Calico's
          Felix is found in a DaemonSet of any name. Cilium and Kube-OVN now get the
          warning ``kube_proxy.policy_engine``.
        - In a window, the nodes that share tight PodDisruptionBudgets with the most
          others start first, so that fewer are left to go alone at a zone's end.
        - On k3s and RKE2, refit migrates cgroups, the operator's own static Pods
          and kube-proxy, on servers too. On k0s and MicroK8s it migrates cgroups.
          The warning ``node.distribution_untried`` says that none of them has run
          in refit's tests.
        - On kubeasz, the warning ``kube_proxy.installer_resets`` names the setting
          that would put kube-proxy's old mode back.
        - Reading a node takes about half the time, and a wait for the probe Pod lists
          the namespace's Events at most once a second.
        - The cgroup migration sets the driver of CRI-O, and of Docker behind cri-dockerd.
        - The drift finding ``kube_proxy.undone`` names the file or object that would
          start a migrated kube-proxy in its old mode.
        - The files that keep modules and sysctls through a reboot are written through
          the node's journal. They still outlast a rollback.
        - The hook ``after_drain.yml`` runs on the drained node before refit's edits,
          and can ask for the reboot. Packages, a kernel or firmware then share refit's
          one drain and one reboot.
        - The playbook ``assess`` works with a kubeconfig and no inventory. It reports
          the runtimes, kube-proxy's mode and the checks on API objects.
        - The playbook ``finalize`` restarts each node's kube-proxy once instead of
          twice, and the plan assumes half the time for it.
        - The report says how many of a workload's Pods are affected at a time, and
          a failed drain names the Pods that it has evicted.
        - The reports give the finished text, without secrets, of each edited file
          that Puppet, Salt, Chef, ansible-pull or nodeup may put back.
        - The summary shows the costliest warnings first, and in words. The plan gives
          ``finalize`` a time.
        - The upgrade checks know more of the feature gates that 1.38 removes or locks.
        - The warning ``containerd.kubespray_logins`` says where Kubespray's next
          run may drop a registry's credentials.
        - The warning ``containerd.package_brings_runc`` says where Docker's package
          would change CPU weights with its runc.
        - The warning ``containerd.past_end_of_life`` names a node whose containerd
          2.x gets no more fixes.
        - The warning ``node.may_be_replaced`` names a Machine or a NodeHealthCheck
          that may replace a node while it restarts.
        - The warning ``static_pods.undone`` names a manifest, or a file with the
          kubelet's override of the gate, that was put back.
        - Where ``update-grub`` or ``grub2-mkconfig`` would change other kernel arguments
          too, refit edits only the cgroup arguments in ``grub.cfg``, also in a rollback.
          ``cgroup.boot_files_differ`` now warns only of arguments that any reboot
          would change, and does so with BLS entries too.
        - Where the credentials may get ``nodes/proxy``, ``assess`` asks the kubelet
          of each Node whose host it has not read for the cgroup version, its settings
          and the static Pods' references. The optional role in ``rbac/optional/kubelets.yaml``
          gives that right.
        - Windows and virtual Nodes are ``not_applicable``. They no longer stop ``finalize``,
          count against the batch size or decide kube-proxy's mode.
        - '``awx/load.yml`` creates a nightly schedule that assesses with ``refit_fail_on_blockers``.
          Run it again to get the schedule.'
        - '``cgroup.v1_path`` reads all unit files of the kubelet and containerd and
          their scripts, and follows braces and loops.'
      release_summary: refit now migrates nodes that are old and hold data, and calls
        one done only when it has seen it so. Nodes of a proven kind are out of service
        a minute less. Stored state of 0.1.0 and 0.2.0 opens as it is, and no public
        name is gone. Many checks are new, so read the breaking changes, apply ``rbac/``
        again and run ``assess`` before your next roll.
      security_fixes:
        - A fingerprint of 0.1.0, or any other text with two dashes in ``refit_approved_plan``,
          no longer selects containerd 2.3.4. That release lacks two security fixes.
        - After a kill or a cancel, nothing on the controller's disk yields a borrowed
          admin.conf, a client key or a Secret's value.
        - Terminal escapes and newlines in a failure's cause are no longer printed
          raw.
    fragments:
      - any-controller.yml
      - approval.yml
      - boot.yml
      - containerd.yml
      - distributions.yml
      - drift.yml
      - finalize.yml
      - first-answer.yml
      - fleet-size.yml
      - operators-lines.yml
      - other-nodes.yml
      - proxy.yml
      - reboot.yml
      - seen-done.yml
      - soak.yml
      - stateful.yml
      - upgrading.yml
    release_date: '2027-01-04'
