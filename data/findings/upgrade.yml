---
# These never stop a migration. The severity is the one for a target at or past the finding's release; before it, it is one lower.
scope: upgrade
link: https://kubernetes.io/releases/notes/
findings:
  feature.metrics_api:
    title: The served versions of metrics.k8s.io
    severity: info
    link: https://kep.k8s.io/5207
    fix: None. v1beta1 stays. Move clients to v1 only once the metrics server registers it.
  feature.resize:
    title: Readiness for in-place resize
    severity: info
    link: &resize https://kubernetes.io/docs/tasks/configure-pod-container/resize-container-resources/
    fix: None. A resize goes through the Pod's resize subresource; a changed template still replaces the Pods.
  feature.resize_jvm:
    title: A JVM would not notice a memory resize
    severity: info
    link: *resize
    fix: >-
      A JVM sizes its heap when it starts. Before you resize this container, give it
      `resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]`.
  feature.resize_limited:
    title: A node refuses some or all in-place resizes
    severity: info
    link: *resize
    fix: None, unless you plan to resize Pods on this node.
  feature.rootless:
    title: Readiness for a rootless kubelet
    severity: info
    link: https://kubernetes.io/docs/tasks/administer-cluster/kubelet-in-userns/
    fix: None. A rootless node is built anew, with subordinate IDs and the gate KubeletInUserNamespace. Most network volumes do not work there.
  feature.volume_health:
    title: Readiness for CSI volume health monitoring
    severity: info
    link: https://kubernetes.io/docs/concepts/storage/volume-health-monitoring/
    fix: None. It is alpha, and needs a driver that supports it, with the gate CSIVolumeHealth or the health monitor sidecar.
  kubectl.exec_without_dashes:
    title: A script has kubectl exec without --
    severity: warning
    link: https://kubernetes.io/docs/reference/kubectl/generated/kubectl_exec/
    fix: Write `kubectl exec POD -- COMMAND`. Newer clients refuse the old form, whatever the cluster's version.
  kubectl.run_filename:
    title: A script gives kubectl run a file
    severity: warning
    link: https://github.com/kubernetes/kubernetes/pull/138671
    fix: The file is ignored. Use `kubectl apply -f FILE`, or put `--` before the container's own arguments.
  upgrade.api_removed:
    title: An API version that is served goes away
    severity: blocker
    waivable: true
    link: https://github.com/kubernetes/kubernetes/pull/138572
    fix: Delete its objects, and take it out of the API server's --runtime-config.
  upgrade.cgroup_v1:
    title: The kubelet will not start on cgroup v1
    severity: blocker
    waivable: true
    link: &cgroup https://kep.k8s.io/5573
    fix: Run refit.k8s.migrate with the migration cgroup.
  upgrade.cgroup_v1_tolerated:
    title: A node stays on cgroup v1 by an opt-out
    severity: warning
    link: *cgroup
    fix: Run refit.k8s.migrate with the migration cgroup. kubeadm's preflight check fails in spite of the opt-out, and v1 is to be deleted.
  upgrade.containerd_1:
    title: The kubelet will refuse containerd 1.x
    severity: blocker
    waivable: true
    link: https://kep.k8s.io/4033
    fix: Run refit.k8s.migrate with the migration containerd.
  upgrade.control_plane_unseen:
    title: The control plane does not run as Pods
    severity: warning
    fix: Check its flags, feature gates and versions where it is configured. On a managed cluster the provider does that.
  upgrade.crd_ca_bundle:
    title: A CRD has an invalid caBundle
    severity: blocker
    waivable: true
    link: https://github.com/kubernetes/kubernetes/pull/124061
    fix: Remove the placeholder from the CRD and from its manifest or chart, or put the webhook's CA there. A CRD created like this is not served.
  upgrade.external_ips:
    title: A Service uses externalIPs
    severity: warning
    link: https://kep.k8s.io/5707
    fix: Move to a LoadBalancer Service or a Gateway. The provisional plan turns the field off in 1.40 and deletes it in 1.43.
  upgrade.flag_removed:
    title: A component is started with a removed flag
    severity: blocker
    waivable: true
    fix: The component exits on it. Remove it from the unit, its drop-ins and environment files, or the manifest, and from whatever writes those.
  upgrade.gate_locked:
    title: A locked feature gate is set to the other value
    severity: blocker
    waivable: true
    link: https://kubernetes.io/docs/reference/command-line-tools-reference/feature-gates/
    fix: The component exits on it. Remove it from --feature-gates and featureGates, and first make sure that you can live with the feature.
  upgrade.gate_removed:
    title: A removed feature gate is set
    severity: blocker
    waivable: true
    link: https://kubernetes.io/docs/reference/command-line-tools-reference/feature-gates-removed/
    fix: The component exits on it, whatever its value. Remove it from --feature-gates and featureGates, also in kubeadm's ConfigMaps.
  upgrade.gate_unlisted:
    title: A feature gate needs a check by hand
    severity: warning
    link: https://kubernetes.io/docs/reference/command-line-tools-reference/feature-gates/
    fix: refit's list of removed gates is not complete. Look this one up for the target version.
  upgrade.git_repo:
    title: A workload has a gitRepo volume
    severity: blocker
    waivable: true
    link: https://kep.k8s.io/5040
    fix: Clone into an emptyDir from an init container, or use git-sync.
  upgrade.ingress_nginx:
    title: Ingress NGINX is installed
    severity: warning
    link: https://kubernetes.io/blog/2025/11/11/ingress-nginx-retirement/
    fix: It keeps running, but has had no security fixes since March 2026. Move to a Gateway or to another Ingress controller.
  upgrade.ipvs:
    title: kube-proxy runs in the deprecated ipvs mode
    severity: warning
    link: https://kubernetes.io/docs/reference/networking/virtual-ips/
    fix: Run refit.k8s.migrate with the migration kube_proxy. The provisional plan turns the mode off in 1.40 and deletes it in 1.43.
  upgrade.not_checked:
    title: Something could not be checked
    severity: warning
    fix: The verdict cannot be `ready` until this is seen. Remove the cause, or check it yourself and waive this.
  upgrade.prefer_close:
    title: A Service uses the deprecated PreferClose
    severity: warning
    link: https://kep.k8s.io/3015
    fix: Set trafficDistribution to PreferSameZone, which means the same, once the cluster runs 1.34 or later.
  upgrade.selinux_conflict:
    title: Pods on one node share a volume with conflicting SELinux labels
    severity: blocker
    waivable: true
    link: &selinux https://kep.k8s.io/1710
    fix: &recursive >-
      One of the Pods would stay in ContainerCreating. Give them one label, or on 1.33 or later set
      `seLinuxChangePolicy: Recursive` on every labelled one. The patch does that, and restarts the Pods.
  upgrade.selinux_conflict_after_drain:
    title: A drain can put Pods with conflicting SELinux labels on one node
    severity: blocker
    waivable: true
    link: *selinux
    fix: *recursive
  upgrade.selinux_driver:
    title: A CSI driver opts in to SELinuxMount
    severity: info
    link: *selinux
    fix: None. On nodes with SELinux its volumes get one label for each node, so Pods that share one have to agree.
  upgrade.skew:
    title: Version skew forbids the next hop
    severity: blocker
    waivable: true
    link: &skew https://kubernetes.io/releases/version-skew-policy/
    fix: Bring the component to the API server's minor version first.
  upgrade.skew_ahead:
    title: A component has to be upgraded on the way
    severity: warning
    link: *skew
    fix: Upgrade it before the control plane reaches that release. Drain a node before its kubelet's minor version changes.
  upgrade.static_pod_references:
    title: The kubelet rejects a static Pod that refers to API objects
    severity: blocker
    waivable: true
    link: https://github.com/kubernetes/kubernetes/pull/131837
    fix: Run refit.k8s.migrate with the migration static_pods.
  upgrade.volume_driver_missing:
    title: An in-tree volume lacks its CSI driver
    severity: blocker
    waivable: true
    link: &volumes https://kubernetes.io/docs/concepts/storage/volumes/
    fix: Install the CSI driver. The volume itself can stay as it is.
  upgrade.volume_removed:
    title: A volume is of a removed in-tree type
    severity: blocker
    waivable: true
    link: *volumes
    fix: Nothing translates this type. Install a CSI driver for the storage, and make new PersistentVolumes for the data.
