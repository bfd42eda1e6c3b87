---
# What each Kubernetes release takes away. Versions are quoted so that 1.30 stays 1.30. schemas/kubernetes.yml has the shape.
releases:
  # The lists cover the hops to `oldest` and later.
  oldest: "1.31"
  newest: "1.37"
  # What is said of these comes from plans and alphas, not from final release notes.
  provisional: ["1.38"]
# How many minor versions each may be behind the newest API server. Source: releases/version-skew-policy.md in kubernetes/website.
allowed_lag:
  kube-apiserver: 1
  kube-controller-manager: 1
  kube-scheduler: 1
  kubelet: 3
  kube-proxy: 3
# The release of each change. releases.yml has those for cgroup v1 and containerd 1.x.
changes:
  ca_bundle_validated: "1.31"
  exec_needs_dashes: "1.31"
  git_repo_off: "1.33"
  resize_on: "1.33"
  static_pod_references_rejected: "1.34"
  ipvs_deprecated: "1.35"
  prefer_close_deprecated: "1.35"
  external_ips_deprecated: "1.36"
  git_repo_locked_off: "1.36"
  metrics_v1: "1.37"
  run_filename_deprecated: "1.37"
  selinux_mount: "1.37"
  static_pod_opt_out_removed: "1.37"
# Source: the release notes.
removed_flags:
  kubelet:
    "1.31": [iptables-drop-bit, iptables-masquerade-bit, keep-terminated-pod-volumes]
    # Still parsed, but the mode that it asks for is refused.
    "1.32": [runonce]
    "1.34": [cloud-config, register-schedulable]
    "1.35": [pod-infra-container-image]
    "1.37":
      - application-metrics-count-limit
      - boot-id-file
      - container-hints
      - containerd
      - containerd-namespace
      - enable-load-reader
      - event-storage-age-limit
      - event-storage-event-limit
      - global-housekeeping-interval
      - log-cadvisor-usage
      - machine-id-file
      - storage-driver-buffer-duration
      - storage-driver-db
      - storage-driver-host
      - storage-driver-password
      - storage-driver-secure
      - storage-driver-table
      - storage-driver-user
  kube-apiserver:
    "1.33": [cloud-config, cloud-provider]
# With the release whose `kubeadm upgrade` takes the flag out of kubeadm-flags.env.
flags_that_kubeadm_strips:
  pod-infra-container-image: "1.35"
# Up to 1.34, that release's kubelet refuses each of these and the one before it does not. Later lists are from the release notes.
# None is known to be complete, so a gate that is in no list is reported for a check by hand.
removed_gates:
  "1.31":
    - APIPriorityAndFairness
    - CSIMigrationRBD
    - CSINodeExpandSecret
    - ConsistentHTTPGetHandlers
    - CustomResourceValidationExpressions
    - DefaultHostNetworkHostPortsInPodTemplates
    - InTreePluginAWSUnregister
    - InTreePluginAzureDiskUnregister
    - InTreePluginAzureFileUnregister
    - InTreePluginGCEUnregister
    - InTreePluginOpenStackUnregister
    - InTreePluginRBDUnregister
    - InTreePluginvSphereUnregister
    - JobReadyPods
    - ReadWriteOncePod
    - ServiceNodePortStaticSubrange
    - SkipReadOnlyValidationGCE
  "1.32":
    - CloudDualStackNodeIPs
    - DRAControlPlaneController
    - HPAContainerMetrics
    - KMSv2
    - KMSv2KDF
    - LegacyServiceAccountTokenCleanUp
    - MinDomainsInPodTopologySpread
    - NewVolumeManagerReconstruction
    - NodeOutOfServiceVolumeDetach
    - PodHostIPs
    - ServerSideApply
    - ServerSideFieldValidation
    - StableLoadBalancerNodeSet
    - ValidatingAdmissionPolicy
    - ZeroLimitedNominalConcurrencyShares
  "1.33":
    - APIListChunking
    - AdmissionWebhookMatchConditions
    - AggregatedDiscoveryEndpoint
    - AppArmor
    - AppArmorFields
    - CPUManager
    - DisableCloudProviders
    - DisableKubeletCloudCredentialProviders
    - EfficientWatchResumption
    - JobPodFailurePolicy
    - KubeProxyDrainingTerminatingNodes
    - PDBUnhealthyPodEvictionPolicy
    - PersistentVolumeLastPhaseTransitionTime
    - RemainingItemCount
    - VolumeCapacityPriority
    - WatchBookmark
  "1.34":
    - DevicePluginCDIDevices
    - ElasticIndexedJob
    - LegacySidecarContainers
    - PodDisruptionConditions
    - StatefulSetStartOrdinal
  "1.35":
    - ComponentSLIs
    - SizeMemoryBackedVolumes
    - StrictCostEnforcementForVAP
    - StrictCostEnforcementForWebhooks
    - UserNamespacesPodSecurityStandards
  "1.36":
    - CSIMigrationPortworx
    - HonorPVReclaimPolicy
    - InTreePluginPortworxUnregister
    - WatchFromStorageWithoutResourceVersion
  "1.37":
    - APIServerTracing
    - AnyVolumeDataSource
    - BtreeWatchCache
    - ConsistentListFromCache
    - GangScheduling
    - OrderedNamespaceDeletion
    - PreventStaticPodAPIReferences
    - RelaxedDNSSearchValidation
    - ResilientWatchCacheInitialization
    - RetryGenerateName
    - SidecarContainers
    - StreamingCollectionEncodingToJSON
    - StreamingCollectionEncodingToProtobuf
    - WorkloadAwarePreemption
  "1.38":
    - AggregatedDiscoveryRemoveBetaType
    - AllowOverwriteTerminationGracePeriodSeconds
    - CRDValidationRatcheting
    - CustomResourceFieldSelectors
    - DynamicResourceAllocation
    - ExecProbeTimeout
    - SystemdWatchdog
# Gates that the newest release still has.
kept_gates: [AllAlpha, AllBeta, CSIVolumeHealth, GitRepoVolumeDriver, KubeletInUserNamespace, SELinuxMount]
# By the name of their APIService. Their objects have to be deleted first.
removed_apis:
  v1alpha2.scheduling.k8s.io: "1.37"
# By their key in a volume. Source: the API server's own warnings.
removed_volumes:
  photonPersistentDisk: "1.16"
  scaleIO: "1.22"
  flocker: "1.25"
  quobyte: "1.25"
  storageos: "1.25"
  glusterfs: "1.26"
  cephfs: "1.31"
  rbd: "1.31"
# These keep working, but only through the CSI driver.
migrated_volumes:
  cinder: {release: "1.26", driver: cinder.csi.openstack.org}
  awsElasticBlockStore: {release: "1.27", driver: ebs.csi.aws.com}
  azureDisk: {release: "1.27", driver: disk.csi.azure.com}
  gcePersistentDisk: {release: "1.28", driver: pd.csi.storage.gke.io}
  azureFile: {release: "1.30", driver: file.csi.azure.com}
  vsphereVolume: {release: "1.30", driver: csi.vsphere.vmware.com}
  portworxVolume: {release: "1.31", driver: pxd.portworx.com}
# Node labels that name a pool whose members are made from an image.
pool_labels:
  - karpenter.sh/nodepool
  - eks.amazonaws.com/nodegroup
  - alpha.eksctl.io/nodegroup-name
  - cloud.google.com/gke-nodepool
  - kubernetes.azure.com/agentpool
  - kops.k8s.io/instancegroup
  - worker.gardener.cloud/pool
