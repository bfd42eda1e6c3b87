---
# What the other playbooks need, on top of assess.yaml.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: refit-migrate, namespace: kube-system}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: refit-migrate}
    rules:
      - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
      - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
      - {apiGroups: [""], resources: [services, persistentvolumeclaims, replicationcontrollers], verbs: [get]}
      # Narrow this with resourceNames to the Secrets that your static Pods name.
      - {apiGroups: [""], resources: [secrets], verbs: [get]}
      - {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [get]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
      - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
      - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: refit-migrate}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: refit-migrate}
    subjects: [{kind: ServiceAccount, name: refit-migrate, namespace: kube-system}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: refit-migrate, namespace: kube-system}
    rules:
      - {apiGroups: [""], resources: [pods], verbs: [get, create, delete]}
      # With these two, finalize labels kube-proxy's new Pods as up to date.
      - {apiGroups: [""], resources: [pods], verbs: [patch]}
      - {apiGroups: [apps], resources: [controllerrevisions], verbs: [list]}
      - {apiGroups: [""], resources: [pods/log], verbs: [get]}
      - {apiGroups: [""], resources: [events], verbs: [list]}
      # RBAC cannot limit `create` by name.
      - {apiGroups: ["", apps, coordination.k8s.io], resources: [configmaps, daemonsets, leases], verbs: [create]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [refit], verbs: [patch, delete]}
      - {apiGroups: [""], resources: [configmaps], resourceNames: [refit-plan, refit-approval], verbs: [patch, delete]}
      # Add kube-proxy's ConfigMap if it has another name.
      - {apiGroups: ["", apps], resources: [configmaps, daemonsets], resourceNames: [kube-proxy, kube-proxy-config, kubelet-config], verbs: [patch]}
      - apiGroups: ["", apps]
        resources: [configmaps, daemonsets]
        resourceNames: [kube-proxy-refit-nftables, kube-proxy-refit-iptables, kube-proxy-refit-ipvs]
        verbs: [delete]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: refit-migrate, namespace: kube-system}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: refit-migrate}
    subjects: [{kind: ServiceAccount, name: refit-migrate, namespace: kube-system}]
  # A Node's Events are in this namespace. A roll also works without the right.
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: refit-migrate, namespace: default}
    rules:
      - {apiGroups: [""], resources: [events], verbs: [create]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: refit-migrate, namespace: default}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: refit-migrate}
    subjects: [{kind: ServiceAccount, name: refit-migrate, namespace: kube-system}]
