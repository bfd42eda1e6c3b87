---
# Cluster DNS under kubeadm's names. kubeadm's own Corefile needs a newer CoreDNS than the lab has, and an upstream server.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: coredns, namespace: kube-system}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: coredns}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
    subjects: [{kind: ServiceAccount, name: coredns, namespace: kube-system}]
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: coredns, namespace: kube-system}
    data:
      Corefile: |
        .:53 {
            ready
            health {
                lameduck 5s
            }
            kubernetes cluster.local in-addr.arpa
        }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: coredns, namespace: kube-system}
    spec:
      replicas: 2
      selector:
        matchLabels: {k8s-app: kube-dns}
      template:
        metadata:
          labels: {k8s-app: kube-dns}
        spec:
          serviceAccountName: coredns
          dnsPolicy: Default
          tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
          containers:
            - name: coredns
              image: lab.example/coredns:1
              command: [coredns, -conf, /config/Corefile]
              resources: {requests: {cpu: 100m, memory: 70Mi}}
              volumeMounts: [{name: config, mountPath: /config}]
              readinessProbe:
                httpGet: {path: /ready, port: 8181}
                periodSeconds: 5
                timeoutSeconds: 10
          volumes: [{name: config, configMap: {name: coredns}}]
  - apiVersion: v1
    kind: Service
    metadata: {name: kube-dns, namespace: kube-system}
    spec:
      # The tenth address of the Service range, which kubeadm gives to every kubelet.
      clusterIP: 198.19.0.10
      selector: {k8s-app: kube-dns}
      ports:
        - {name: dns, port: 53, protocol: UDP}
        - {name: dns-tcp, port: 53, protocol: TCP}
