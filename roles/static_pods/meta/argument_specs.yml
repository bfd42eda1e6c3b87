---
# `make docs` writes this file from plugins/plugin_utils/model/settings.py.
argument_specs:
  main:
    short_description: Take static Pods off their references to the API, and refresh their copies
    description: The role's README has an example.
    options:
      refit_kubeconfig:
        type: path
        description: A kubeconfig on the controller. Without it and the context, the C(K8S_AUTH_*) variables are used, then C(KUBECONFIG),
          then C(~/.kube/config), then C(admin.conf) of the first host in the group C(kube_control_plane).
      refit_context:
        type: str
        description: The kubeconfig's context.
      refit_static_pod_copy_image:
        type: str
        description: An image with C(cp), for the init container that hands a static Pod its secret variables on 1.35 and later. The
          default is BusyBox.
      refit_batch_size:
        type: raw
        default: '1'
        description: How many Nodes may be out of service at once, for any reason. A number, or a percentage of the cluster's Nodes.
      refit_batch_limits:
        type: raw
        description: The most nodes in a batch by node label. C(key=value) counts the nodes with that label, and C(key) those that share
          any one value.
      refit_storage_checks:
        type: raw
        description: More objects that have to be healthy again before the next cordon. Each row has a C(resource), a label C(selector)
          if need be, and either a C(condition) or a C(field) with its healthy C(value).
      refit_steer_pods:
        type: raw
        default: false
        description: Whether the nodes that wait for their drain get a C(PreferNoSchedule) taint, so that evicted Pods prefer finished
          nodes.
      refit_change_window:
        type: raw
        default: 4h
        description: The length of a change window. The plan says how many it needs.
      refit_waivers:
        type: raw
        description: Reasons by finding ID, or by C(ID:subject), where the subject may be a workload or a pattern such as C(shop/*).
          A waived blocker becomes a warning, and its reason goes in the report.
      refit_approved_plan:
        type: str
        description: A fingerprint from C(assess). C(migrate) keeps to that plan and its batch size, and the cluster remembers it for
          later runs.
      refit_max_batches:
        type: raw
        description: Stop cleanly after this many batches.
      refit_stop_after_canaries:
        type: raw
        default: false
        description: Whether the run stops cleanly once each kind of node has its canary.
      refit_deadline:
        type: raw
        description: No node starts after this. A duration such as C(3h30m), or a time with its zone such as C(2027-01-09T05:00+01:00).
      refit_finish_by_deadline:
        type: raw
        default: false
        description: Whether a node starts only if it is expected to end by C(refit_deadline).
      refit_leave_out:
        type: raw
        default: false
        description: Whether nodes that are blocked or cannot be reached are left out and listed, while the others go on.
      refit_max_restored:
        type: raw
        default: 0
        description: How many nodes may fail and be restored before the run stops. A failed canary always stops it.
      refit_on_failure:
        type: raw
        default: restore
        description: C(restore) undoes this run on a node that fails. C(keep) leaves it cordoned as it is.
      refit_take_over:
        type: str
        description: The lock's holder, to replace a dead run before its lock runs out.
      refit_hooks_dir:
        type: path
        description: A controller folder with any of C(before_drain.yml), C(after_drain.yml), C(after_verify.yml), C(after_uncordon.yml),
          C(after_failure.yml) and C(after_report.yml).
      refit_report_dir:
        type: raw
        default: ./refit-report
        description: The controller folder for C(report.html), C(report.md), C(report.json), C(snapshot.json) and C(status.json). Its
          folder C(runs) keeps each run's own reports.
      refit_drain_timeout:
        type: raw
        default: 600
        description: The time for a node's Pods to leave, and before its cordon for a closed budget to open.
      refit_drain_wait:
        type: raw
        description: The time for which a cordoned node's Pods may end by themselves before anything is evicted, by C(jobs) or by label
          selector.
      refit_verify_timeout:
        type: raw
        default: 600
        description: The time for each wait on health, of the node, its workloads, etcd or the API.
      refit_soak_time:
        type: raw
        description: The time for which a changed node has to stay healthy. If this is set, every node spends it cordoned. Otherwise
          it is 60 seconds, which canaries, control-plane nodes and etcd members spend cordoned, and the others in service.
      refit_probe_namespace:
        type: raw
        default: kube-system
        description: The namespace of the Pod that refit starts on each node, before its drain and after its change.
      refit_probe_patch:
        type: raw
        description: A merge patch of that Pod's C(metadata) and C(spec), for admission policies. Its container is named C(probe).
