---
# Stands in for sealos's static Pod. It makes the virtual server only when it starts, so that a deletion is not repaired unseen.
apiVersion: v1
kind: Pod
metadata: {name: kube-sealos-lvscare, namespace: kube-system}
spec:
  hostNetwork: true
  priorityClassName: system-node-critical
  containers:
    - name: kube-sealos-lvscare
      image: lab.example/busybox:1
      securityContext: {privileged: true}
      command:
        - sh
        - -c
        - |
          chroot /host /usr/sbin/ipvsadm --add-service --tcp-service VIRTUAL_ADDRESS --scheduler rr
          chroot /host /usr/sbin/ipvsadm --add-server --tcp-service VIRTUAL_ADDRESS --real-server REAL_ADDRESS --masquerading
          trap exit TERM
          sleep 2147483647 & wait
      volumeMounts: [{name: host, mountPath: /host, readOnly: true}]
  volumes: [{name: host, hostPath: {path: /}}]
