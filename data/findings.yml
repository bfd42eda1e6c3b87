---
# Every finding. An ID is public, and never changes its meaning.
# A blocker stops a run before any drain. One with `waivable` gives way to an entry in refit_waivers.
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
cluster.api_unreachable:
  severity: blocker
  waivable: true
  fix: >-
    Check the API server and the kubeconfig. With a waiver, rollback restores the nodes that you name without a lock or a drain;
    run it again once the API is back.
cluster.locked:
  severity: blocker
  fix: Wait for that run to end. The lock of a dead run also runs out by itself.
cluster.no_host_matches:
  severity: blocker
  fix: Check that the kubeconfig and the inventory are for the same cluster. Hosts are matched to Nodes by boot ID.
cluster.tls_unverified:
  severity: warning
  fix: Give the cluster's CA in the kubeconfig, or in K8S_AUTH_SSL_CA_CERT with K8S_AUTH_VERIFY_SSL=True.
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
drain.awx:
  severity: blocker
  waivable: true
  fix: Evicting AWX can end this job. Move AWX or run from elsewhere; or waive this and resume afterwards.
drain.bare_pod:
  severity: blocker
  waivable: true
  fix: Nothing would start this Pod again. Give it a controller, or waive this to lose it.
drain.budget_closed:
  severity: warning
  fix: The drain waits for the budget until refit_drain_timeout, and then gives up. Add a replica or repair the workload.
drain.empty_dir:
  severity: blocker
  waivable: true
  fix: The eviction deletes this data. Waive this for one Pod, or for all.
drain.no_room:
  severity: warning
  fix: Add nodes or lower refit_batch_size. Evicted Pods stay Pending until their node is back.
drain.runs_controller:
  severity: blocker
  waivable: true
  fix: Run from another machine, or leave this node out with --limit; or waive this and resume after the run is cut off.
drain.several_budgets:
  severity: blocker
  fix: The API server refuses to evict a Pod under two budgets. Change their selectors.
etcd.not_snapshotted:
  severity: blocker
  waivable: true
  fix: Take an etcd snapshot yourself, then waive this.
etcd.quorum_at_risk:
  severity: blocker
  waivable: true
  fix: Repair etcd or add members; or waive this, and expect no API while the node restarts.
file.not_editable:
  severity: blocker
  fix: Write the file's shared or inline parts out in full.
file.unreadable:
  severity: blocker
  fix: Repair the file.
finalize.config_differs:
  severity: blocker
  fix: One of the two was edited during the migration, and finalize would lose that. Make the same edit in the other.
finalize.node_not_done:
  severity: blocker
  fix: Every Node has to be in the inventory and migrated. Run refit.k8s.migrate for it.
host.duplicate:
  severity: blocker
  fix: Keep one inventory name for each Node, or choose with --limit.
host.not_a_node:
  severity: info
  fix: None. The host is left alone.
host.unreachable:
  severity: blocker
  fix: Repair the host or its connection, or leave it out with --limit.
kube_proxy.absent:
  severity: info
  fix: None. No kube-proxy runs on this node.
kube_proxy.cni_unsupported:
  severity: blocker
  waivable: true
  fix: Calico has to follow kube-proxy node by node, which needs its nftablesMode Auto. Set that up, then waive this.
kube_proxy.foreign_virtual_server:
  severity: blocker
  fix: nftables mode deletes every IPVS virtual server each time it starts. Move these off IPVS first.
kube_proxy.host_nft:
  severity: blocker
  waivable: true
  fix: Install an nft from 1.0.1 to 1.1.2, or waive this if nothing on the host uses nft.
kube_proxy.installation_unsupported:
  severity: blocker
  fix: This release switches only a DaemonSet like kubeadm's. Change the mode where kube-proxy is configured.
kube_proxy.managed_elsewhere:
  severity: blocker
  waivable: true
  fix: Its owner would undo the switch. Change the mode there, or pause it until finalize and waive this.
kube_proxy.mode_unsupported:
  severity: blocker
  fix: This release switches from ipvs to nftables, and rolls that back until finalize. Leave kube_proxy out of refit_migrations.
kube_proxy.nftables_unavailable:
  severity: blocker
  fix: This release has no iptables target. Upgrade the kernel or kube-proxy, or leave kube_proxy out of refit_migrations.
kube_proxy.no_route:
  severity: blocker
  fix: Add a default route, or one to the Service range. Only ipvs mode works without.
kube_proxy.scheduler_lost:
  severity: blocker
  waivable: true
  fix: nftables mode picks endpoints at random. Waive this if nothing relies on the scheduler.
kube_proxy.split:
  severity: warning
  fix: Hold kubeadm and Kubespray upgrades until refit.k8s.finalize has run, since they overwrite the DaemonSet.
kube_proxy.split_overwritten:
  severity: blocker
  fix: Switched nodes run two proxies. Run the kube_proxy_mode module for one of them, which splits the DaemonSet again.
node.distribution_unsupported:
  severity: blocker
  fix: refit needs kubelet.service and containerd on its usual socket. k3s and RKE2 bring their own; upgrade those instead.
node.interrupted:
  severity: warning
  fix: Run refit.k8s.migrate or refit.k8s.rollback to finish this node.
node.interrupted_otherwise:
  severity: blocker
  fix: Add the migrations of the interrupted run to refit_migrations.
node.not_inspected:
  severity: info
  fix: Add the Node's host to the inventory, or to --limit, to assess it.
node.not_ready:
  severity: blocker
  fix: Repair the node, or leave it out with --limit. Nothing could tell a fault of the migration from the one it has.
plan.batch_capped:
  severity: info
  fix: Raise Ansible's forks to have larger batches.
plan.batch_not_allowed:
  severity: blocker
  fix: Lower the play's `serial`, or use the playbook refit.k8s.migrate, which plans the batches.
plan.budget_used:
  severity: blocker
  waivable: true
  fix: Bring these Nodes back or raise refit_batch_size; or waive this to go on one node at a time.
plan.not_approved:
  severity: blocker
  fix: Run refit.k8s.assess and have the new plan approved.
rollback.backup_damaged:
  severity: blocker
  fix: Put the backup back from a copy of the node, or restore the file by hand.
rollback.containerd_1_rejected:
  severity: blocker
  waivable: true
  fix: Leave containerd out of refit_migrations. The cut-off is provisional, so waive this if your kubelet accepts 1.x.
rollback.containerd_missing:
  severity: blocker
  fix: Install the containerd package again, or leave containerd out of refit_migrations.
rollback.file_edited:
  severity: blocker
  fix: Undo the later edit, roll back, and make it again.
rollback.needs_limit:
  severity: blocker
  fix: Name the nodes with --limit.
rollback.shared_file:
  severity: blocker
  fix: Roll both migrations back together.
rollback.v1_impossible:
  severity: blocker
  fix: Leave cgroup out of refit_migrations, or downgrade what rules cgroup v1 out.
static_pods.duplicate:
  severity: blocker
  fix: The kubelet loads every file whose name has no leading dot. Move the copy out of the folder.
static_pods.file_skipped:
  severity: warning
  fix: The kubelet runs no Pod from this file, and refit leaves it. Repair it or move it away.
static_pods.layout_unsupported:
  severity: blocker
  fix: This release does not convert this layout. Move the volume to a hostPath by hand.
static_pods.manifest_invalid:
  severity: blocker
  fix: Repair the manifest.
static_pods.reference_unsupported:
  severity: blocker
  fix: This release converts only secret and configMap volumes. Remove the other references, or make the Pod a DaemonSet.
static_pods.selinux:
  severity: blocker
  fix: This release does not label host files for containers. Convert the Pod by hand.
static_pods.source_forbidden:
  severity: blocker
  fix: Use credentials that may get this object.
static_pods.source_missing:
  severity: blocker
  fix: Create the object or the key, or mark the volume optional.
static_pods.url:
  severity: warning
  fix: refit sees only manifests on the node's disk. Check those at staticPodURL yourself.
static_pods.will_start:
  severity: warning
  fix: Remove the manifest if the Pod should not run. Its files are copies, which do not follow a rotation.
