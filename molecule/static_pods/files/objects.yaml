---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: sample, namespace: default}
  - apiVersion: v1
    kind: Secret
    metadata: {name: sample, namespace: default}
    stringData:
      token: "lab-marker-one it's $(PLAIN) $$ {{ 6 * 7 }}\r\nsecond line\n"
      key: lab-marker-key
      empty: ""
  - apiVersion: v1
    kind: Secret
    metadata: {name: registry, namespace: default}
    type: kubernetes.io/dockerconfigjson
    stringData:
      .dockerconfigjson: '{"auths": {"lab.example": {"username": "lab", "password": "lab-marker-registry"}}}'
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: sample, namespace: default}
    data:
      ANSWER: "y"
      PRICE: "$$5 $(PLAIN) $"
      NUMBER: "1e3"
      TEXT: "two\n  lines: {{ é }}\n"
    binaryData:
      blob: AP8K
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: guarded
      labels: {pod-security.kubernetes.io/enforce: baseline}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: unseen, namespace: guarded}
    data: {setting: kept}
