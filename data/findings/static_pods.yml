---
link: https://kubernetes.io/docs/tasks/configure-pod-container/static-pod/
findings:
  static_pods.duplicate:
    severity: blocker
    fix: The kubelet loads every file whose name has no leading dot. Move the copy out of the folder.
  static_pods.file_skipped:
    severity: warning
    fix: The kubelet runs no Pod from this file, and refit leaves it. Repair it or move it away.
  static_pods.layout_unsupported:
    severity: blocker
    fix: This release does not convert this layout. Move the volume to a hostPath by hand.
  static_pods.manifest_invalid:
    severity: blocker
    fix: Repair the manifest.
  static_pods.reference_unsupported:
    severity: blocker
    fix: This release converts only secret and configMap volumes. Remove the other references, or make the Pod a DaemonSet.
  static_pods.selinux:
    severity: blocker
    fix: This release does not label host files for containers. Convert the Pod by hand.
  static_pods.source_forbidden:
    severity: blocker
    fix: Use credentials that may get this object.
  static_pods.source_missing:
    severity: blocker
    fix: Create the object or the key, or mark the volume optional.
  static_pods.url:
    severity: warning
    fix: refit sees only manifests on the node's disk. Check those at staticPodURL yourself.
  static_pods.will_start:
    severity: warning
    fix: Remove the manifest if the Pod should not run. Its files are copies, which do not follow a rotation.
