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

# By kind, the labels of the Nodes that are no Linux hosts. A virtual Node may call itself Windows too, so that kind comes first.
foreign_nodes:
  # Virtual Kubelet and its providers, EKS Fargate, and Liqo
  virtual: [type=virtual-kubelet, eks.amazonaws.com/compute-type=fargate, liqo.io/type=virtual-node]
  Windows: [kubernetes.io/os=windows]

# Node labels that name a pool whose members are made from an image.
pool_labels:
  - karpenter.sh/nodepool
  - karpenter.sh/provisioner-name
  - eks.amazonaws.com/nodegroup
  - alpha.eksctl.io/nodegroup-name
  - cloud.google.com/gke-nodepool
  - kubernetes.azure.com/agentpool
  - doks.digitalocean.com/node-pool
  - lke.linode.com/pool-id
  - kops.k8s.io/instancegroup
  - worker.gardener.cloud/pool

# What reconciles kube-proxy's DaemonSet or ConfigMap. `marks` are starts of its labels and annotations, and `managers` its names in managedFields.
# The first row that fits counts, so whatever drives Helm comes before Helm.
proxy_owners:
  - {owner: an EKS add-on, marks: [eks.amazonaws.com/], managers: [eks], setting: "`mode` in its configuration values"}
  - {owner: k0s, marks: [k0s.k0sproject.io/], managers: [k0s], setting: "`spec.network.kubeProxy.mode` in its cluster config"}
  - {owner: Gardener, marks: [resources.gardener.cloud/], setting: "`spec.kubernetes.kubeProxy.mode` in the Shoot"}
  - {owner: Kamaji, marks: [kamaji.clastix.io/], setting: "`mode` in a kube-proxy of your own, in the place of its add-on,"}
  - {owner: Talos, managers: [talos], setting: "`cluster.proxy.mode` in the machine config"}
  - {owner: the addon manager, marks: [addonmanager.kubernetes.io/], setting: "`mode` in its manifest on the control-plane hosts"}
  - owner: Argo CD
    marks: [argocd.argoproj.io/]
    managers: [argocd-controller, argocd-application-controller]
    setting: "`mode` in the ConfigMap in its repository"
  - owner: Flux
    marks: [kustomize.toolkit.fluxcd.io/]
    managers: [kustomize-controller]
    setting: "`mode` in the ConfigMap in its repository"
  - {owner: Flux, marks: [helm.toolkit.fluxcd.io/], managers: [helm-controller], setting: "`mode` in the values of its HelmRelease"}
  - {owner: Rancher or Fleet, marks: [objectset.rio.cattle.io/], setting: "`mode` in the bundle or the manifest that it deploys"}
  - {owner: Config Sync, marks: [configmanagement.gke.io/, configsync.gke.io/], setting: "`mode` in the ConfigMap in its repository"}
  - {owner: kapp, marks: [kapp.k14s.io/], setting: "`mode` in the app's source"}
  - {owner: "a tool with an inventory, such as kpt", marks: [config.k8s.io/owning-inventory], setting: "`mode` in its source"}
  - {owner: Terraform, managers: [Terraform, HashiCorp], setting: "`mode` in its configuration"}
  - {owner: a Helm release, marks: [meta.helm.sh/], managers: [helm], setting: "`mode` in its values"}

# Installers that write the config of a node's own kube-proxy anew whenever they are run, by that file.
proxy_installers:
  # easzlab/kubeasz: roles/kube-node/tasks/main.yml
  - {installer: kubeasz, file: /var/lib/kube-proxy/kube-proxy-config.yaml, setting: "`PROXY_MODE` in the cluster's hosts file"}
