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
  kube-controller-manager:
    "1.31":
      - horizontal-pod-autoscaler-downscale-delay
      - horizontal-pod-autoscaler-upscale-delay
      - volume-host-allow-local-loopback
      - volume-host-cidr-denylist
  kube-apiserver:
    "1.33": [cloud-config, cloud-provider]
# With the release whose `kubeadm upgrade` takes the flag out of kubeadm-flags.env.
flags_that_kubeadm_strips:
  pod-infra-container-image: "1.35"
# Up to 1.36 these are the differences between the releases' kube_features.go. Later lists are from release notes and k8s.io/apiserver.
# Those are not complete, so a gate that is in no list is reported for a check by hand.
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
    - AllowServiceLBStatusOnNonLB
    - ComponentSLIs
    - CronJobsScheduledAnnotation
    - LoadBalancerIPMode
    - PodIndexLabel
    - ProbeHostPodSecurityStandards
    - SizeMemoryBackedVolumes
    - StatefulSetAutoDeletePVC
    - StrictCostEnforcementForVAP
    - StrictCostEnforcementForWebhooks
    - UserNamespacesPodSecurityStandards
  "1.36":
    - CSIMigrationPortworx
    - HonorPVReclaimPolicy
    - InPlacePodVerticalScalingAllocatedStatus
    - InTreePluginPortworxUnregister
    - MemoryManager
    - ServiceTrafficDistribution
    - StructuredAuthorizationConfiguration
    - TopologyAwareHints
    - WatchFromStorageWithoutResourceVersion
  "1.37":
    - APIServerTracing
    - AnonymousAuthConfigurableEndpoints
    - AnyVolumeDataSource
    - AuthorizeWithSelectors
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
    - StructuredAuthenticationConfiguration
    - WorkloadAwarePreemption
  "1.38":
    - AggregatedDiscoveryRemoveBetaType
    - AllowOverwriteTerminationGracePeriodSeconds
    - CRDValidationRatcheting
    - CustomResourceFieldSelectors
    - DynamicResourceAllocation
    - ExecProbeTimeout
    - KubeletTracing
    - MatchLabelKeysInPodAffinity
    - PodSchedulingReadiness
    - SeparateTaintEvictionController
    - ServiceAccountTokenPodNodeInfo
    - SystemdWatchdog
    - WindowsHostNetwork
# By the release that locks them, with the only value that it accepts. The sources are the same.
locked_gates:
  "1.31":
    AppArmor: true
    AppArmorFields: true
    DevicePluginCDIDevices: true
    DisableCloudProviders: true
    DisableKubeletCloudCredentialProviders: true
    ElasticIndexedJob: true
    JobPodFailurePolicy: true
    KubeProxyDrainingTerminatingNodes: true
    LogarithmicScaleDown: true
    PDBUnhealthyPodEvictionPolicy: true
    PersistentVolumeLastPhaseTransitionTime: true
    PodDisruptionConditions: true
    StatefulSetStartOrdinal: true
  "1.32":
    AllowServiceLBStatusOnNonLB: false
    CronJobsScheduledAnnotation: true
    CustomResourceFieldSelectors: true
    LoadBalancerIPMode: true
    MemoryManager: true
    PodIndexLabel: true
    RetryGenerateName: true
    ServiceAccountTokenJTI: true
    ServiceAccountTokenNodeBindingValidation: true
    ServiceAccountTokenPodNodeInfo: true
    SizeMemoryBackedVolumes: true
    StatefulSetAutoDeletePVC: true
    StrictCostEnforcementForVAP: true
    StrictCostEnforcementForWebhooks: true
    StructuredAuthorizationConfiguration: true
  "1.33":
    AnyVolumeDataSource: true
    BtreeWatchCache: true
    CPUManagerPolicyOptions: true
    CRDValidationRatcheting: true
    CSIMigrationPortworx: true
    HonorPVReclaimPolicy: true
    JobBackoffLimitPerIndex: true
    JobSuccessPolicy: true
    MatchLabelKeysInPodAffinity: true
    NFTablesProxyMode: true
    NodeInclusionPolicyInPodTopologySpread: true
    RecursiveReadOnlyMounts: true
    ServiceAccountTokenNodeBinding: true
    ServiceTrafficDistribution: true
    SidecarContainers: true
    TopologyAwareHints: true
    WatchFromStorageWithoutResourceVersion: false
  "1.34":
    APIServerTracing: true
    AnonymousAuthConfigurableEndpoints: true
    AuthorizeNodeWithSelectors: true
    AuthorizeWithSelectors: true
    ConsistentListFromCache: true
    JobPodReplacementPolicy: true
    KubeletCgroupDriverFromCRI: true
    KubeletTracing: true
    MultiCIDRServiceAllocator: true
    NodeSwap: true
    OrderedNamespaceDeletion: true
    PodLifecycleSleepAction: true
    PodLifecycleSleepActionAllowZero: true
    ProbeHostPodSecurityStandards: true
    RecoverVolumeExpansionFailure: true
    RelaxedDNSSearchValidation: true
    RelaxedEnvironmentVariableValidation: true
    ResilientWatchCacheInitialization: true
    SchedulerQueueingHints: true
    SeparateTaintEvictionController: true
    StreamingCollectionEncodingToJSON: true
    StreamingCollectionEncodingToProtobuf: true
    StructuredAuthenticationConfiguration: true
    WinDSR: true
    WinOverlay: true
  "1.35":
    AggregatedDiscoveryRemoveBetaType: true
    AllowOverwriteTerminationGracePeriodSeconds: false
    DisableAllocatorDualWrite: true
    DynamicResourceAllocation: true
    ExecProbeTimeout: true
    ImageMaximumGCAge: true
    InPlacePodVerticalScaling: true
    JobManagedBy: true
    PodObservedGenerationTracking: true
    PreferSameTrafficDistribution: true
    SupplementalGroupsPolicy: true
    SystemdWatchdog: true
  "1.36":
    CSIServiceAccountTokenSecrets: true
    DRAAdminAccess: true
    DeclarativeValidation: true
    DisableNodeKubeProxyVersion: true
    ExternalServiceAccountTokenSigner: true
    GitRepoVolumeDriver: false
    ImageVolume: true
    KubeletFineGrainedAuthz: true
    KubeletPSI: true
    KubeletPodResourcesDynamicResources: true
    KubeletPodResourcesGet: true
    MutableCSINodeAllocatableCount: true
    NodeLogQuery: true
    ProcMountType: true
    SELinuxChangePolicy: true
    SELinuxMountReadWriteOncePod: true
    SeparateCacheWatchRPC: false
    TopologyManagerPolicyOptions: true
    UserNamespacesSupport: true
    VolumeAttributesClass: true
  "1.37":
    DeclarativeValidationTakeover: false
    WatchCacheInitializationPostStartHook: true
  "1.38":
    AuthorizePodWebsocketUpgradeCreatePermission: true
    DRADeviceTaintRules: true
    DRADeviceTaints: true
    EnvFiles: true
    ExtendWebSocketsToKubelet: true
    HPAGeneration: true
    PortForwardWebsockets: true
    TranslateStreamCloseWebsocketRequests: true
# Gates that the newest release still has.
kept_gates: [AllAlpha, AllBeta, CSIVolumeHealth, GitRepoVolumeDriver, KubeletInUserNamespace, SELinuxMount]
# By the name of their APIService. Their objects have to be deleted first.
removed_apis:
  v1alpha2.resource.k8s.io: "1.31"
  v1alpha1.coordination.k8s.io: "1.32"
  v1alpha1.networking.k8s.io: "1.34"
  v1alpha1.storagemigration.k8s.io: "1.35"
  v1alpha1.scheduling.k8s.io: "1.36"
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
