---
minor_changes:
  - CNIs, load balancers and DNS caches are known by their images too, and Calico's Felix is found in a DaemonSet of any name.
    Cilium and Kube-OVN now get the warning ``kube_proxy.policy_engine``.
  - The drift finding ``kube_proxy.undone`` names the file or object that would start a migrated kube-proxy in its old mode.
breaking_changes:
  - Four findings are blockers for nftables mode, and make ``auto`` choose iptables. For nftables, or to finish a roll that has begun with it,
    settle or waive each. For ``kube_proxy.firewall``, allow forwarding for the Pod range and waive it. For ``kube_proxy.flush_at_boot``,
    take ``flush ruleset`` out of the file. For ``kube_proxy.masquerade_bit_lost``, give kube-proxy a config file.
    For ``kube_proxy.portmap_chain``, remove ``externalSetMarkChain`` from the portmap plugin.
  - With a CNI that is not known to work beside nftables mode, such as Antrea, Kube-OVN, kube-router or Weave Net, ``auto`` chooses iptables.
    Set ``refit_kube_proxy_mode=nftables`` to go there all the same, with the warning ``kube_proxy.cni_unknown``.
bugfixes:
  - With ``auto``, kube-proxy keeps the mode of nodes that ``--limit`` leaves out, and the mode of a finalized DaemonSet.
  - A node whose kube-proxy runs in the mode that was asked for, and is set to start in another, is no longer ``done``.
