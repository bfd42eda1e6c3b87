---
# What runs beside kube-proxy and has a stake in its mode.

# A DaemonSet or a static Pod is one of these if `name` matches its NAMESPACE/NAME, or `image` one of its images without the tag.
# A mirror may join an image's path with dashes. The `roles` are cni, policy_engine, load_balancer, node_local_dns, service_proxy
# and virtual_server, for what keeps an address of its own in IPVS.
# A CNI without `with_nftables` is not known to work beside nftables mode. `plugins` are its types in a node's CNI config.
neighbours:
  # Felix's own mode decides, and is checked apart.
  Calico: {name: /(calico-node|canal)$, image: "calico[/-]node$", roles: [cni, policy_engine], plugins: [calico], with_nftables: true}
  Flannel: {name: /kube-flannel, image: "(^|[/-])flannel$", roles: [cni], plugins: [flannel], with_nftables: true}
  Cilium: {name: /cilium$, image: "(^|[/-])cilium$", roles: [cni, policy_engine, service_proxy], plugins: [cilium-cni], with_nftables: true}
  kindnet: {name: /kindnet$, image: "(^|[/-])kindnetd?$", roles: [cni], with_nftables: true}
  # aws/amazon-vpc-cni-k8s, issue 3226
  Amazon VPC CNI:
    {name: /aws-node$, image: amazon-k8s-cni$, roles: [cni, policy_engine], plugins: [aws-cni, egress-cni, egress-v4-cni], with_nftables: true}
  # kubeovn/kube-ovn: pkg/daemon/gateway_linux.go builds on kube-proxy's ipsets and marks. Its issue 3510 asks for nftables mode.
  Kube-OVN: {name: /kube-ovn-cni$, image: "(^|[/-])kube-ovn$", roles: [cni, policy_engine], plugins: [kube-ovn]}
  Antrea: {name: /antrea-agent$, image: "antrea-(agent-)?(ubuntu|ubi)$", roles: [cni, policy_engine], plugins: [antrea]}
  kube-router: {name: /kube-router$, image: "(^|[/-])kube-router$", roles: [cni, policy_engine, service_proxy]}
  Weave Net: {name: /weave-net$, image: weave-(kube|npc)$, roles: [cni, policy_engine], plugins: [weave-net]}
  kube-network-policies: {name: /kube-network-policies$, image: kube-network-policies$, roles: [policy_engine]}
  MetalLB: {name: metallb.*speaker$, image: "metallb[/-]speaker$", roles: [load_balancer]}
  kube-vip: {name: /kube-vip, image: "(^|[/-])kube-vip(-iptables)?$", roles: [load_balancer]}
  NodeLocal DNSCache: {name: "/node-?local-?dns", image: dns-node-cache$, roles: [node_local_dns]}
  # labring/sealos: lifecycle/pkg/ipvs/lvscare.go. Its workers reach the API through this static Pod's address.
  lvscare: {name: /kube-sealos-lvscare, image: "(^|[/-])lvscare$", roles: [virtual_server]}

# The CNI project's own plugins, and those that a service mesh chains to any CNI. None needs a rule of kube-proxy's by default.
neutral_plugins:
  [bridge, ptp, macvlan, ipvlan, vlan, host-device, loopback, portmap, bandwidth, tuning, firewall, sbr, vrf, istio-cni, linkerd-cni]
# These hand the Pod's network over to the next config in the folder.
delegating_plugins: [multus, multus-shim]
