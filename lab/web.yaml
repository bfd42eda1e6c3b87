---
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: default}
    spec:
      # The lab sets one replica for each worker.
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          topologySpreadConstraints:
            - maxSkew: 1
              topologyKey: kubernetes.io/hostname
              whenUnsatisfiable: ScheduleAnyway
              labelSelector:
                matchLabels: {app: web}
          containers:
            - name: web
              image: lab.example/busybox:1
              command: [sh, -c, "mkdir /www; hostname >/www/index.html; trap exit TERM; httpd -f -p 8080 -h /www & wait"]
              readinessProbe:
                httpGet: {port: 8080}
                periodSeconds: 5
                timeoutSeconds: 10
              lifecycle:
                # Keeps serving until every proxy has heard that the Pod is leaving.
                preStop:
                  sleep: {seconds: 10}
  - apiVersion: v1
    kind: Service
    metadata: {name: web, namespace: default}
    spec:
      type: NodePort
      selector: {app: web}
      ports:
        - {port: 80, targetPort: 8080, nodePort: 30080}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web, namespace: default}
    spec:
      minAvailable: 1
      selector:
        matchLabels: {app: web}
