---
apiVersion: v1
kind: List
items:
  # Like Calico's operator, it tolerates the cordon. It is tied to one node, so that it surely comes back there.
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: operator, namespace: shop}
    spec:
      selector: {matchLabels: {app: operator}}
      template:
        metadata: {labels: {app: operator}}
        spec:
          terminationGracePeriodSeconds: 2
          tolerations: [{operator: Exists}]
          nodeSelector: {kubernetes.io/hostname: worker-1}
          containers:
            - {name: c, image: "lab.example/busybox:1", command: [sh, -c, "trap exit TERM; sleep 9999999 & wait"]}
  # A worker process outgrows the limit. On cgroup v1 the kernel kills that process, and on v2 the whole container.
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: renderer, namespace: shop}
    spec:
      selector: {matchLabels: {app: renderer}}
      template:
        metadata: {labels: {app: renderer}}
        spec:
          terminationGracePeriodSeconds: 2
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchExpressions: [{key: renders, operator: Exists}]}]
          containers:
            - name: c
              image: lab.example/busybox:1
              command: [sh, -c, "sleep 5; dd if=/dev/zero of=/dev/null bs=64M count=1; echo worker ended with $?; trap exit TERM; sleep 9999999 & wait"]
              resources: {limits: {memory: 24Mi}}
