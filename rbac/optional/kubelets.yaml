---
# Lets refit.k8s.assess ask the kubelets of the Nodes that it does not reach over SSH. `kubectl apply -f rbac/` leaves this folder out.
# The right is a strong one: whoever may get nodes/proxy can also run commands in every container. Delete it when you have your answer.
apiVersion: v1
kind: List
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: refit-ask-kubelets}
    rules:
      - {apiGroups: [""], resources: [nodes/proxy], verbs: [get]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: refit-ask-kubelets}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: refit-ask-kubelets}
    subjects: [{kind: ServiceAccount, name: refit-assess, namespace: kube-system}]
