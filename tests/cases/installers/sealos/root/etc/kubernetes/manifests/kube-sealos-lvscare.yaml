apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: null
  name: kube-sealos-lvscare
  namespace: kube-system
spec:
  containers:
  - args: [care, --vs, "10.103.97.2:6443", --health-path, /healthz, --health-schem, https, --rs, "192.0.2.1:6443"]
    command: [/usr/bin/lvscare]
    image: sealos.hub:5000/sealos/lvscare:latest
    name: kube-sealos-lvscare
    securityContext: {privileged: true}
    volumeMounts: [{mountPath: /lib/modules, name: lib-modules, readOnly: true}]
  hostNetwork: true
  priorityClassName: system-node-critical
  volumes: [{hostPath: {path: /lib/modules, type: ""}, name: lib-modules}]
status: {}
