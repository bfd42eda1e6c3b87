---
$schema: https://json-schema.org/draft/2020-12/schema
title: data/kubernetes.yml
type: object
additionalProperties: false
required: [releases, allowed_lag, changes, removed_flags, removed_gates, locked_gates, kept_gates, removed_apis, removed_volumes, migrated_volumes]
properties:
  releases:
    type: object
    additionalProperties: false
    required: [oldest, newest, provisional]
    properties:
      oldest: {$ref: "#/$defs/release"}
      newest: {$ref: "#/$defs/release"}
      provisional: {type: array, items: {$ref: "#/$defs/release"}}
  allowed_lag: {type: object, additionalProperties: {type: integer, minimum: 1}}
  changes: {$ref: "#/$defs/releases_by_name"}
  removed_flags:
    type: object
    propertyNames: {enum: [kube-apiserver, kube-controller-manager, kube-scheduler, kubelet, kube-proxy]}
    additionalProperties:
      type: object
      propertyNames: {$ref: "#/$defs/release"}
      additionalProperties: {type: array, uniqueItems: true, items: {type: string, pattern: "^[a-z][a-z0-9-]*$"}}
  flags_that_kubeadm_strips: {type: object, additionalProperties: {type: string}}
  removed_gates:
    type: object
    propertyNames: {$ref: "#/$defs/release"}
    additionalProperties: {$ref: "#/$defs/gates"}
  locked_gates:
    type: object
    propertyNames: {$ref: "#/$defs/release"}
    additionalProperties: {type: object, additionalProperties: {type: boolean}}
  kept_gates: {$ref: "#/$defs/gates"}
  removed_apis: {$ref: "#/$defs/releases_by_name"}
  removed_volumes: {$ref: "#/$defs/releases_by_name"}
  migrated_volumes:
    type: object
    additionalProperties:
      type: object
      additionalProperties: false
      required: [release, driver]
      properties:
        release: {$ref: "#/$defs/release"}
        driver: {type: string}
$defs:
  release: {type: string, pattern: '^1\.\d\d$'}
  releases_by_name: {type: object, additionalProperties: {$ref: "#/$defs/release"}}
  gates: {type: array, uniqueItems: true, items: {type: string, pattern: "^[A-Z][A-Za-z0-9]+$"}}
