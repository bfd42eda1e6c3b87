---
apiVersion: v1
kind: List
items:
  # It needs 50 s to flush. Its sidecar has to outlast it.
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: disk-daemon}
    spec:
      selector: {matchLabels: {app: disk-daemon}}
      template:
        metadata: {labels: {app: disk-daemon}}
        spec:
          terminationGracePeriodSeconds: 300
          volumes: [{name: log, hostPath: {path: /srv}}]
          initContainers:
            - name: sidecar
              restartPolicy: Always
              image: lab.example/busybox:1
              volumeMounts: [{name: log, mountPath: /log}]
              command: [sh, -c, "trap 'echo sidecar >>/log/stops; exit' TERM; sleep 9999999 & wait"]
          containers:
            - name: daemon
              image: lab.example/busybox:1
              volumeMounts: [{name: log, mountPath: /log}]
              lifecycle: {preStop: {exec: {command: [sh, -c, "echo preStop >>/log/stops"]}}}
              command: [sh, -c, "trap 'sleep 50; echo clean >>/log/stops; exit' TERM; sleep 9999999 & wait"]
  # It stops at once, and so is last only for its priority.
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: critical}
    spec:
      selector: {matchLabels: {app: critical}}
      template:
        metadata: {labels: {app: critical}}
        spec:
          priorityClassName: system-node-critical
          volumes: [{name: log, hostPath: {path: /srv}}]
          containers:
            - name: server
              image: lab.example/busybox:1
              volumeMounts: [{name: log, mountPath: /log}]
              ports: [{name: admin, containerPort: 8000}]
              lifecycle: {preStop: {httpGet: {port: admin, path: /cgi-bin/leave}}}
              command:
                - sh
                - -c
                - |
                  mkdir -p /www/cgi-bin
                  printf '#!/bin/sh\necho httpGet >>/log/stops\necho\n' >/www/cgi-bin/leave
                  chmod +x /www/cgi-bin/leave
                  trap 'echo critical >>/log/stops; exit' TERM
                  httpd -f -p 8000 -h /www & wait
  - apiVersion: v1
    kind: Service
    metadata: {name: store}
    spec:
      clusterIP: None
      selector: {app: store}
  # A real etcd of three members on local volumes, with no budget. The test fills in the members and the volumes.
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: store}
    spec:
      serviceName: store
      replicas: 3
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: store}}
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 1Gi}}}
      template:
        metadata: {labels: {app: store}}
        spec:
          hostNetwork: true
          containers:
            - name: store
              image: registry.k8s.io/etcd:3.5.16-0
              env:
                - {name: ETCD_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
                - {name: ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
                - {name: ETCD_INITIAL_CLUSTER, valueFrom: {configMapKeyRef: {name: store, key: members}}}
              command:
                - etcd
                - --data-dir=/data/store
                - --listen-client-urls=http://$(ADDRESS):3379
                - --advertise-client-urls=http://$(ADDRESS):3379
                - --listen-peer-urls=http://$(ADDRESS):3380
                - --initial-advertise-peer-urls=http://$(ADDRESS):3380
                - --heartbeat-interval=250
                - --election-timeout=2500
              volumeMounts: [{name: data, mountPath: /data}]
              readinessProbe: {httpGet: {port: 3379, path: /health}, periodSeconds: 3, timeoutSeconds: 10, failureThreshold: 5}
