# From 1.34 on, the kubelet rejects this Pod for its two volumes.
apiVersion: v1
kind: Pod
metadata:
  name: agent
  namespace: kube-system
spec:
  containers:
    - name: agent
      image: lab.example/busybox:1
      command: [sh, -c, "trap exit TERM; sleep 2147483647 & wait"]
      volumeMounts:
        - name: credentials
          mountPath: /credentials
        - {name: settings, mountPath: /settings}
  volumes:
    - name: credentials  # issued by the security team
      secret:
        secretName: agent
        defaultMode: 0400
    - name: settings
      configMap: {name: agent}
