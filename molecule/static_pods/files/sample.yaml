---
# Runs both as an ordinary Pod and as a static one.
apiVersion: v1
kind: Pod
metadata:
  name: sample
  labels: {tier: lab}
spec:
  hostNetwork: true
  serviceAccountName: sample
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  imagePullSecrets: [{name: registry}]
  securityContext: {runAsUser: 1500, fsGroup: 2500}
  containers:
    - name: main
      image: lab.example/busybox:1
      command: [sleep, "1000000"]
      startupProbe:
        exec:
          command: [sh, -c, 'test "${TOKEN#lab-}" != "$TOKEN"']
        periodSeconds: 3
        timeoutSeconds: 20
        failureThreshold: 100
      envFrom:
        - configMapRef: {name: sample}
        - {prefix: S_, secretRef: {name: sample}}
        - configMapRef: {name: absent, optional: true}
      env:
        - {name: PLAIN, value: "$(ANSWER) $$(ANSWER) $(PRICE) $(UNKNOWN)"}
        - name: TOKEN  # rotated monthly
          valueFrom:
            secretKeyRef: {name: sample, key: token}
        - name: ANSWER
          valueFrom:
            configMapKeyRef: {name: sample, key: absent, optional: true}
        - {name: ACCOUNT, valueFrom: {fieldRef: {fieldPath: spec.serviceAccountName}}}
      volumeMounts:
        - {name: secret, mountPath: /in/secret}
        - {name: scratch, mountPath: /in/secret/deep/scratch}
        - {name: settings, mountPath: /in/settings, readOnly: false}
        - {name: settings, mountPath: /in/one-file, subPath: TEXT}
        - {name: bundle, mountPath: /in/bundle}
        - {name: absent, mountPath: /in/absent}
  volumes:
    - name: secret
      secret: {secretName: sample, defaultMode: 256}
    - {name: scratch, emptyDir: {}}
    - name: settings
      configMap: {name: sample}
    - name: bundle
      projected:
        defaultMode: 384
        sources:
          - secret:
              name: sample
              items: [{key: key, path: tls/client.key, mode: 448}]
          - configMap:
              name: sample
              optional: true
              items: [{key: blob, path: blob}, {key: absent, path: absent}]
          - downwardAPI:
              items: [{path: about/tier, fieldRef: {fieldPath: "metadata.labels['tier']"}}]
    - name: absent
      secret: {secretName: absent, optional: true}
