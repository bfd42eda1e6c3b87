---
findings:
  cluster.api_unreachable:
    severity: blocker
    waivable: true
    fix: >-
      Check the API server and the kubeconfig. With a waiver, rollback restores the nodes that you name without a lock or a drain;
      run it again once the API is back.
  cluster.credentials_end:
    severity: blocker
    fix: >-
      Use credentials that last, such as those from kubectl -n kube-system create token refit-migrate --duration=24h.
      It is only a warning where they leave time for some nodes.
  cluster.locked:
    severity: blocker
    fix: Wait for that run to end. The lock of a dead run also runs out by itself.
  cluster.no_host_matches:
    severity: blocker
    fix: Check that the kubeconfig and the inventory are for the same cluster. Hosts are matched to Nodes by boot ID.
  cluster.tls_unverified:
    severity: warning
    fix: Give the cluster's CA in the kubeconfig, or in K8S_AUTH_SSL_CA_CERT with K8S_AUTH_VERIFY_SSL=True.
  drain.awx:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: blocker
    waivable: true
    fix: Evicting AWX can end this job. Move AWX or run from elsewhere; or waive this and resume afterwards.
  drain.bare_pod:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: blocker
    waivable: true
    fix: Nothing would start this Pod again. Give it a controller, or waive this to lose it.
  drain.budget_closed:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: warning
    at_risk: roll
    fix: >-
      refit waits for the budget before the cordon, until refit_drain_timeout. Repair the workload, or waive this if only a drain opens the budget.
  drain.budget_never_opens:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: blocker
    waivable: true
    fix: The drain could not end. Add a replica or loosen the budget; or waive this if an operator opens it in answer to the drain.
  drain.budget_opens_on_drain:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: info
    fix: None. The drain waits for the operator until refit_drain_timeout.
  drain.empty_dir:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: blocker
    waivable: true
    fix: The eviction deletes this data. Waive this for the workload, for a pattern such as NAMESPACE/*, or for all.
  drain.job_fails:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: blocker
    waivable: true
    fix: 'Let the Job end first, have each drain wait for Jobs with refit_drain_wait, for example {jobs: 1800}, or waive this to let it fail.'
  drain.no_room:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: warning
    at_risk: workload
    fix: Add nodes or lower refit_batch_size. Evicted Pods stay Pending until their node is back.
  drain.pinned:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: warning
    at_risk: workload
    fix: The Pod can run nowhere else, so it is down until its node is back in service. Plan for that, or move its data first.
  drain.running_job:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: warning
    at_risk: workload
    fix: 'Let it end first, or have each drain wait for Jobs with refit_drain_wait, for example {jobs: 1800}.'
  drain.runs_controller:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: blocker
    waivable: true
    fix: Run from another machine, or leave this node out with --limit; or waive this and resume after the run is cut off.
  drain.several_budgets:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: blocker
    fix: The API server refuses to evict a Pod under two budgets. Change their selectors.
  drain.single_replica:
    link: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
    severity: warning
    at_risk: workload
    fix: The workload is down from its eviction until its next Pod is ready. Add a replica if that matters.
  etcd.member_unwell:
    link: https://kubernetes.io/docs/tasks/administer-cluster/configure-upgrade-etcd/
    severity: blocker
    waivable: true
    fix: The roll would wait for this member in vain. Repair it; or waive this, take a snapshot and check the member yourself.
  etcd.not_snapshotted:
    link: https://kubernetes.io/docs/tasks/administer-cluster/configure-upgrade-etcd/
    severity: blocker
    waivable: true
    fix: Take an etcd snapshot yourself, then waive this.
  etcd.quorum_at_risk:
    link: https://kubernetes.io/docs/tasks/administer-cluster/configure-upgrade-etcd/
    severity: blocker
    waivable: true
    fix: Repair etcd or add members; or waive this, and expect no API while the node restarts.
  file.may_be_owned:
    severity: blocker
    waivable: true
    fix: >-
      The node does not tell whether the agent manages this file. If it does not, waive this. Otherwise pause the agent for the roll,
      have it give migrated nodes the report's finished file, and waive this.
  file.not_editable:
    severity: blocker
    fix: Write the file's shared or inline parts out in full.
  file.owned:
    severity: blocker
    waivable: true
    fix: >-
      The agent's next run would undo the edit, and may start a service in the middle of the switch. Pause it for the roll,
      have it give migrated nodes the report's finished file, and waive this.
  file.unreadable:
    severity: blocker
    fix: Repair the file, or bring it within the limit.
  finalize.config_differs:
    severity: blocker
    fix: One of the two was edited during the migration, and finalize would lose that. Make the same edit in the other.
  finalize.needs_waiver:
    severity: warning
    at_risk: roll
    fix: >-
      Bring each into the inventory and migrate it before finalize. For one that will never be migrated, add `finalize.node_not_done:NAME`
      to refit_waivers.
  finalize.node_interrupted:
    severity: blocker
    fix: Finish it with refit.k8s.migrate or refit.k8s.rollback, or delete the Node if it will not return.
  finalize.node_not_done:
    severity: blocker
    waivable: true
    needs_subject: true
    fix: >-
      Put its host in the inventory and run refit.k8s.migrate, or waive this by the Node's name. A waived Node gets the kube-proxy
      DaemonSet's new mode without a drain or a check of its host, and the systemd driver with its next `kubeadm upgrade`.
  host.duplicate:
    severity: blocker
    fix: Keep one inventory name for each Node, or choose with --limit.
  host.not_a_node:
    severity: info
    fix: None. The host is left alone.
  host.unreachable:
    severity: blocker
    fix: Repair the host or its connection, or leave it out with --limit.
  node.distribution_unsupported:
    severity: blocker
    fix: refit needs a kubelet.service and a runtime with its own unit, or k3s, RKE2, k0s or MicroK8s under systemd. Upgrade any other by its own means.
  node.in_pool:
    severity: blocker
    waivable: true
    fix: >-
      Replace the pool's nodes from a newer image, since each new node would undo a migration. Waive this to migrate a node in place
      all the same.
  node.interrupted:
    severity: warning
    at_risk: node
    fix: Run refit.k8s.migrate or refit.k8s.rollback to finish this node.
  node.interrupted_otherwise:
    severity: blocker
    fix: Add the migrations of the interrupted run to refit_migrations.
  node.may_be_replaced:
    link: https://cluster-api.sigs.k8s.io/tasks/automated-machine-management/healthchecking
    severity: warning
    at_risk: data
    fix: >-
      A health check may delete or fence the node while it restarts, and a successor comes from the old image without this node's data.
      Pause the check for the roll, and change the image too.
  node.not_applicable:
    severity: info
    fix: None. refit leaves these Nodes alone, and neither a roll nor finalize waits for them.
  node.not_inspected:
    severity: info
    fix: Add the Node's host to the inventory, or to --limit, to assess it.
  node.progress_damaged:
    severity: blocker
    fix: >-
      If a newer refit.k8s wrote it, use that release. Otherwise remove it with `kubectl annotate node NAME refit.k8s/progress-`.
      refit then leaves a cordon on that Node to you.
  node.not_ready:
    severity: blocker
    fix: Repair the node, or leave it out with --limit. Nothing could tell a fault of the migration from the one it has.
  plan.batch_capped:
    severity: warning
    fix: Raise Ansible's forks to have larger batches.
  plan.batch_not_allowed:
    severity: blocker
    fix: Lower the play's `serial`, or use the playbook refit.k8s.migrate, which plans the batches.
  plan.budget_used:
    severity: blocker
    waivable: true
    fix: Bring these Nodes back or raise refit_batch_size; or waive this to go on one node at a time.
  plan.held_to_approval:
    severity: warning
    at_risk: roll
    fix: The cluster remembers this approval, so migrate keeps to it. To withdraw it, run kubectl -n kube-system delete configmap refit-approval.
  plan.left_out:
    severity: warning
    at_risk: roll
    fix: Mend the node, or have a plan approved that includes it. Then run the same command again.
  plan.limit_unused:
    severity: warning
    fix: This entry of refit_batch_limits limits nothing. Correct its label, or remove it.
  plan.not_approved:
    severity: blocker
    fix: Run refit.k8s.assess and have the new plan approved. An approval may not outlast an upgrade of refit.
  plan.size_not_approved:
    severity: warning
    fix: The roll keeps to the approved size. For a larger one, assess with that refit_batch_size and have the new plan approved.
  plan.waiver_unused:
    severity: warning
    fix: This entry of refit_waivers waives nothing. Correct its subject, or remove it once its finding is settled.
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
