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
        - A node with a snapshotter other than overlayfs can still pull on containerd
          2.1 and later. On one that 0.1.0 migrated, set ``use_local_image_pull = true``
          under ``[plugins."io.containerd.cri.v1.images"]`` and restart containerd,
          or roll back and migrate again.
        - An approval also caps the batch size.
        - Calico's mode is worked out for each node, so that kube-proxy and Felix
          never get different ones.
        - The playbook ``awx/load.yml`` no longer fails at the first approval.
        - The playbook ``finalize`` hands kube-proxy over node by node, and never
          runs two on one node.
        - The report's Kubespray variables include containerd's checksum and kube-proxy's
          NodePort addresses.
        - A node that keeps its connection and does nothing no longer holds a run
          without a limit.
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
