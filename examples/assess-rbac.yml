---
# All that refit.k8s.assess reads. Bind both roles to its user.
# Also give it `get` on each Secret and ConfigMap that a static Pod names, or static_pods is `unknown` on those nodes.
apiVersion: v1
kind: List
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: refit-assess
    rules:
      - {apiGroups: [""], resources: [nodes, pods, services, persistentvolumes], verbs: [list]}
      - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
      - {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [list]}
      - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list]}
      - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
      - {apiGroups: [storage.k8s.io], resources: [csidrivers], verbs: [list]}
      - {apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [list]}
      - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list]}
      - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata:
      name: refit-assess
      namespace: kube-system
    rules:
      - {apiGroups: [""], resources: [configmaps], resourceNames: [kube-proxy], verbs: [get]}
      - {apiGroups: [apps], resources: [daemonsets], resourceNames: [kube-proxy], verbs: [get]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [refit], verbs: [get]}
