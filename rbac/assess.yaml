---
# What refit.k8s.assess and refit.k8s.status read. It has no right to any Secret, so a static Pod that names one is `unknown`.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: refit-assess, namespace: kube-system}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: refit-assess}
    rules:
      - {apiGroups: [""], resources: [namespaces, configmaps], verbs: [get]}
      - {apiGroups: [""], resources: [nodes, pods, services, persistentvolumes], verbs: [list]}
      - {apiGroups: [apps], resources: [daemonsets], verbs: [get, list]}
      - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list]}
      - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list]}
      - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [refit], verbs: [get]}
      - {apiGroups: [storage.k8s.io], resources: [csidrivers], verbs: [list]}
      - {apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [list]}
      - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list]}
      - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list]}
      - {apiGroups: [monitoring.coreos.com], resources: [podmonitors], verbs: [list]}
      - {apiGroups: [crd.projectcalico.org, projectcalico.org], resources: [felixconfigurations], verbs: [get, list]}
      - {apiGroups: [remediation.medik8s.io], resources: [nodehealthchecks], verbs: [list]}
      # Add the resources of refit_storage_checks.
      - {apiGroups: [longhorn.io], resources: [volumes, replicas], verbs: [list]}
      - {apiGroups: [ceph.rook.io], resources: [cephclusters], verbs: [list]}
      - {apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [list]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: refit-assess}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: refit-assess}
    subjects:
      - {kind: ServiceAccount, name: refit-assess, namespace: kube-system}
      - {kind: ServiceAccount, name: refit-migrate, namespace: kube-system}
