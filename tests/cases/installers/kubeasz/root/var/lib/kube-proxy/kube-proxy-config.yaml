kind: KubeProxyConfiguration
apiVersion: kubeproxy.config.k8s.io/v1alpha1
clientConnection:
  kubeconfig: "/etc/kubernetes/kube-proxy.kubeconfig"
# 集群的 Pod 网段
clusterCIDR: "172.20.0.0/16"
conntrack:
  maxPerCore: 32768
  tcpEstablishedTimeout: 24h0m0s
hostnameOverride: "worker-01"
metricsBindAddress: 0.0.0.0:10249
mode: "ipvs"
ipvs:
  excludeCIDRs: null
  minSyncPeriod: 0s
  scheduler: ""
  strictARP: False
  syncPeriod: 30s
  tcpTimeout: 0s
