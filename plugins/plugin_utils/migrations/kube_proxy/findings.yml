---
link: https://kubernetes.io/docs/reference/networking/virtual-ips/
findings:
  kube_proxy.absent:
    severity: info
    fix: >-
      None. Cilium's kubeProxyReplacement and kube-router's --run-service-proxy have their own data paths, which this deprecation does
      not touch.
  kube_proxy.calico_needs_proxy:
    severity: warning
    at_risk: node
    fix: Felix has no API while its node has no kube-proxy. Give it the server's address in the ConfigMap kubernetes-services-endpoint.
  kube_proxy.cni_unknown:
    severity: warning
    at_risk: node
    fix: Check in the CNI's manual that it works beside nftables mode, or set refit_kube_proxy_mode=iptables.
  kube_proxy.cni_unsupported:
    severity: blocker
    waivable: true
    fix: Felix and kube-proxy have to use the same one of iptables and nftables. The report gives the steps for your kind of install.
  kube_proxy.firewall:
    severity: blocker
    waivable: true
    fix: >-
      nftables mode adds no accept rules for the Service traffic that it forwards. Set refit_kube_proxy_mode=iptables, or allow forwarding
      to and from the Pod range and waive this.
  kube_proxy.flush_at_boot:
    severity: blocker
    waivable: true
    fix: >-
      Each start or reload of nftables.service erases the rules of nftables mode, which can take an hour to return. Flush only your own
      tables, or set refit_kube_proxy_mode=iptables.
  kube_proxy.foreign_virtual_server:
    severity: blocker
    fix: nftables mode deletes every IPVS virtual server each time it starts. Move these off IPVS, or set refit_kube_proxy_mode=iptables.
  kube_proxy.host_iptables:
    severity: blocker
    fix: Install iptables on the host. refit needs it to remove the old mode's chains.
  kube_proxy.host_nft:
    severity: blocker
    waivable: true
    fix: Install an nft from 1.0.1 to 1.1.2, or waive this if nothing on the host uses nft.
  kube_proxy.installation_unsupported:
    severity: blocker
    fix: Change the mode where kube-proxy is configured, on one drained node at a time, and leave kube_proxy out of refit_migrations.
  kube_proxy.installer_resets:
    severity: warning
    at_risk: result
    fix: Its next upgrade or restart of the node would put the old mode back. Change that setting once the roll has ended.
  kube_proxy.ipvs_left_over:
    severity: warning
    at_risk: node
    fix: Its stale addresses and virtual servers can misdirect traffic. Drain the node and reboot it.
  kube_proxy.load_balancer:
    severity: warning
    at_risk: workload
    fix: Keep ipvs.strictARP for a rollback. Its arp_ignore and arp_announce sysctls end at the next boot; persist them if anything needs them.
  kube_proxy.managed_elsewhere:
    severity: blocker
    waivable: true
    fix: Its owner would undo the switch. Change the mode there, or pause it until finalize and waive this.
  kube_proxy.masquerade_bit_lost:
    severity: blocker
    waivable: true
    fix: nftables mode has no such flag, and would use bit 14. Give kube-proxy a config file, or set refit_kube_proxy_mode=iptables.
  kube_proxy.mode_chosen:
    severity: info
    fix: None. Set refit_kube_proxy_mode to choose yourself.
  kube_proxy.mode_unsupported:
    severity: blocker
    fix: Finish that switch with migrate and finalize, or roll it back, before starting one to a third mode.
  kube_proxy.monitoring:
    severity: warning
    fix: It misses switched nodes until finalize. The new Pods have the label refit.k8s/kube-proxy.
  kube_proxy.nftables_unavailable:
    severity: blocker
    fix: Upgrade the kernel or kube-proxy, or set refit_kube_proxy_mode=iptables.
  kube_proxy.no_route:
    severity: blocker
    fix: Add a default route, or one to the Service range. Only ipvs mode works without.
  kube_proxy.node_joined:
    severity: warning
    at_risk: roll
    fix: Add it to the inventory and run refit.k8s.migrate. finalize waits for it.
  kube_proxy.node_local_dns:
    severity: warning
    at_risk: workload
    fix: Leave it in its ipvs layout until finalize. The other layout binds the DNS Service's address, which ipvs mode has too.
  kube_proxy.not_checked:
    severity: warning
    at_risk: workload
    fix: Without this list refit cannot tell whether the new mode affects it. Repair the API, or apply this release's rbac/, and assess again.
  kube_proxy.policy_engine:
    severity: warning
    at_risk: workload
    fix: It sees Service traffic on another path after the switch. Test an allowed and a denied connection in the after_verify hook.
  kube_proxy.portmap_chain:
    severity: blocker
    waivable: true
    fix: >-
      After the next boot, Pods with a hostPort would not start. Remove externalSetMarkChain where the CNI's config comes from, or set
      refit_kube_proxy_mode=iptables.
  kube_proxy.scheduler_lost:
    severity: blocker
    waivable: true
    fix: The other modes pick endpoints at random. Waive this if nothing relies on the scheduler.
  kube_proxy.split:
    severity: warning
    at_risk: result
    fix: Hold kubeadm and Kubespray upgrades until refit.k8s.finalize has run, since they overwrite the DaemonSet.
  kube_proxy.split_damaged:
    severity: blocker
    fix: If a newer refit.k8s wrote it, use that release. Otherwise run the command, with the update strategy that the DaemonSet had before.
  kube_proxy.split_overwritten:
    severity: blocker
    fix: Switched nodes run two proxies. Run the kube_proxy_mode module for one of them, which splits the DaemonSet again.
  kube_proxy.undone:
    severity: warning
    at_risk: result
    is_drift: true
    fix: Set the new mode in whatever put the old one back, and run refit.k8s.migrate. A DaemonSet then needs finalize again.
