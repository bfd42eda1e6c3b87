---
# What other controllers keep healthy, do with budgets, and do to a node that is down. Each row is from the files that it names.

# An object is healthy if each field of `healthy` has one of its values, and each of `counts` is as large as the field beside it.
# With all fields of `idle` it is not in use, and its health says nothing. Each key of `problems` is a fault of its own.
# `checked` is the time of its last look. `replicas` says which nodes hold it: `of` is its name, and without that all of a namespace are meant.
storage:
  # longhorn/longhorn-manager: k8s/pkg/apis/longhorn/v1beta2/{volume,replica}.go and controller/volume_controller.go
  - resource: volumes.longhorn.io
    healthy: {status.robustness: [healthy]}
    # Longhorn neither judges nor rebuilds a detached volume.
    idle: {status.state: [detached, deleting], status.robustness: [unknown, ""]}
    replicas: {resource: replicas.longhorn.io, of: spec.volumeName, node: spec.nodeID, good_since: spec.healthyAt, failed: spec.failedAt}
  # rook/rook: pkg/operator/ceph/cluster/cephstatus.go. It asks Ceph once a minute, and its condition Ready only says that Ceph answers.
  - resource: cephclusters.ceph.rook.io
    healthy: {status.ceph.health: [HEALTH_OK]}
    problems: status.ceph.details
    checked: status.ceph.lastChecked
    replicas: {resource: pods, selector: "app in (rook-ceph-osd,rook-ceph-mon)", node: spec.nodeName}
  # cloudnative-pg/cloudnative-pg: api/v1/cluster_types.go and docs/src/declarative_hibernation.md. Its Pods' owner says which nodes hold it.
  - resource: clusters.postgresql.cnpg.io
    healthy: {status.phase: [Cluster in healthy state]}
    counts: {status.readyInstances: spec.instances}
    idle: {'metadata.annotations.cnpg\.io/hibernation': ["on"]}

# The Pods whose budgets can look closed for ever. The operator opens them `on_drain`, or `with_health` once its system has recovered.
# One that `needs_a_replica` does neither for a workload of one Pod.
budgets:
  # pkg/specs/poddisruptionbudget.go and docs/src/kubernetes_upgrade.md. A cordon starts a switchover.
  - {operator: CloudNativePG, pods: {cnpg.io/instanceRole: primary}, opens: on_drain, needs_a_replica: true}
  - {operator: CloudNativePG, pods: {cnpg.io/cluster: "*", role: primary}, opens: on_drain, needs_a_replica: true}
  # strimzi/drain-cleaner: README.md. An eviction has the operator roll the Pod.
  - {operator: Strimzi, pods: {strimzi.io/kind: Kafka}, opens: on_drain}
  # controller/instance_manager_controller.go. The budget goes once the node is cordoned and no volume is attached to it.
  - {operator: Longhorn, pods: {longhorn.io/component: instance-manager}, opens: on_drain}
  # design/ceph/ceph-managed-disruptionbudgets.md. The first OSD that stops frees the others of its failure domain, and locks all the rest.
  - {operator: Rook, pods: {app: rook-ceph-*}, opens: with_health}
  # kubevirt/kubevirt: docs/handling-eviction-requests.md. An eviction starts a live migration.
  - {operator: KubeVirt, pods: {kubevirt.io: virt-launcher}, opens: on_drain}
  # elastic/cloud-on-k8s: pkg/controller/elasticsearch/pdb/reconcile.go
  - {operator: ECK, pods: {elasticsearch.k8s.elastic.co/cluster-name: "*"}, opens: with_health, needs_a_replica: true}

# The annotation that names a Node's Machine. Its MachineHealthCheck may be in another cluster, so refit cannot see whether there is one.
machines:
  # kubernetes-sigs/cluster-api: docs/book/src/tasks/automated-machine-management/healthchecking.md
  - manager: Cluster API
    annotation: cluster.x-k8s.io/machine
    pause: in the management cluster, annotate the Machine with cluster.x-k8s.io/skip-remediation, or its MachineHealthCheck with cluster.x-k8s.io/paused
  # openshift/machine-api-operator: docs/user/nodelink-controller.md
  - manager: the Machine API
    annotation: machine.openshift.io/machine
    pause: annotate its MachineHealthCheck with cluster.x-k8s.io/paused

# medik8s/node-healthcheck-operator: api/v1alpha1/nodehealthcheck_types.go
health_check:
  resource: nodehealthchecks.remediation.medik8s.io
  exempt: remediation.medik8s.io/exclude-from-remediation
  pause: add a reason to its spec.pauseRequests
