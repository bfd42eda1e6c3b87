---
requires_ansible: ">=2.16.0"
action_groups:
  api: [cluster_info, cluster_lock, kube_proxy_mode, node_drain, node_health, static_pod]
