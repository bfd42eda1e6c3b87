---
apiVersion: v1
kind: List
items:
  # No kubelet stands behind it, so it is not Ready.
  - apiVersion: v1
    kind: Node
    metadata:
      name: windows-1
      labels: {kubernetes.io/os: windows, kubernetes.io/hostname: windows-1}
    status:
      conditions: [{type: Ready, status: "False"}]
      nodeInfo: {operatingSystem: windows, kernelVersion: 10.0.20348.2700, kubeletVersion: v1.34.3, containerRuntimeVersion: "containerd://2.1.4"}
  # Stands in for KubeKey's NodeLocal DNSCache, with its interface and address. It caches nothing, so each lookup goes through the DNS Service.
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: nodelocaldns, namespace: kube-system}
    data:
      Corefile: |
        cluster.local:53 {
            bind 169.254.25.10
            forward . 198.19.0.10 {
                force_tcp
            }
        }
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: nodelocaldns, namespace: kube-system}
    spec:
      selector:
        matchLabels: {k8s-app: nodelocaldns}
      template:
        metadata:
          labels: {k8s-app: nodelocaldns}
        spec:
          nodeSelector: {kubernetes.io/os: linux}
          hostNetwork: true
          dnsPolicy: Default
          tolerations: [{operator: Exists}]
          initContainers:
            - name: interface
              image: lab.example/busybox:1
              securityContext: {privileged: true}
              command:
                - chroot
                - /host
                - /bin/sh
                - -c
                - ip link add nodelocaldns type dummy; ip address replace 169.254.25.10/32 dev nodelocaldns
              volumeMounts: [{name: host, mountPath: /host, readOnly: true}]
          containers:
            - name: node-cache
              image: lab.example/coredns:1
              command: [coredns, -conf, /config/Corefile]
              volumeMounts: [{name: config, mountPath: /config}]
          volumes:
            - {name: config, configMap: {name: nodelocaldns}}
            - {name: host, hostPath: {path: /}}
