---
# What the static Pod in rootfs/etc/kubernetes/manifests refers to.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Secret
    metadata: {name: agent, namespace: kube-system}
    data:
      # "lab-marker-7c1e", a NUL, 0xff and a newline
      token: bGFiLW1hcmtlci03YzFlAP8K
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: agent, namespace: kube-system}
    data:
      agent.conf: interval=30
