---
link: https://kubernetes.io/docs/reference/networking/virtual-ips/
findings:
  kube_proxy.absent:
    severity: info
    fix: None. No kube-proxy runs on this node.
  kube_proxy.cni_unsupported:
    severity: blocker
    waivable: true
    fix: Calico has to follow kube-proxy node by node, which needs its nftablesMode Auto. Set that up, then waive this.
  kube_proxy.foreign_virtual_server:
    severity: blocker
    fix: nftables mode deletes every IPVS virtual server each time it starts. Move these off IPVS first.
  kube_proxy.host_nft:
    severity: blocker
    waivable: true
    fix: Install an nft from 1.0.1 to 1.1.2, or waive this if nothing on the host uses nft.
  kube_proxy.installation_unsupported:
    severity: blocker
    fix: This release switches only a DaemonSet like kubeadm's. Change the mode where kube-proxy is configured.
  kube_proxy.managed_elsewhere:
    severity: blocker
    waivable: true
    fix: Its owner would undo the switch. Change the mode there, or pause it until finalize and waive this.
  kube_proxy.mode_unsupported:
    severity: blocker
    fix: This release switches from ipvs to nftables, and rolls that back until finalize. Leave kube_proxy out of refit_migrations.
  kube_proxy.nftables_unavailable:
    severity: blocker
    fix: This release has no iptables target. Upgrade the kernel or kube-proxy, or leave kube_proxy out of refit_migrations.
  kube_proxy.no_route:
    severity: blocker
    fix: Add a default route, or one to the Service range. Only ipvs mode works without.
  kube_proxy.scheduler_lost:
    severity: blocker
    waivable: true
    fix: nftables mode picks endpoints at random. Waive this if nothing relies on the scheduler.
  kube_proxy.split:
    severity: warning
    fix: Hold kubeadm and Kubespray upgrades until refit.k8s.finalize has run, since they overwrite the DaemonSet.
  kube_proxy.split_overwritten:
    severity: blocker
    fix: Switched nodes run two proxies. Run the kube_proxy_mode module for one of them, which splits the DaemonSet again.
