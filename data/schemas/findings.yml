---
$schema: https://json-schema.org/draft/2020-12/schema
title: A file in data/findings, or a migration's findings.yml
type: object
additionalProperties: false
required: [findings]
properties:
  scope: {enum: [migration, upgrade]}
  link: {$ref: "#/$defs/link"}
  findings:
    type: object
    propertyNames: {pattern: '^[a-z_]+\.[a-z0-9_]+$'}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [severity, fix]
      properties:
        title: {type: string}
        severity: {enum: [blocker, warning, info]}
        at_risk: {enum: [data, node, roll, workload, result]}
        waivable: {type: boolean}
        needs_subject: {type: boolean}
        only_in_a_roll: {type: boolean}
        is_drift: {type: boolean}
        link: {$ref: "#/$defs/link"}
        fix: {type: string, minLength: 1}
      # A blocker would keep migrate from repairing the node.
      if: {required: [is_drift], properties: {is_drift: {const: true}}}
      then: {properties: {severity: {enum: [warning, info]}}}
$defs:
  link: {type: string, pattern: '^https://[^\s()]+$'}
