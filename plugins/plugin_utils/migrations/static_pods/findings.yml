---
link: https://kubernetes.io/docs/tasks/configure-pod-container/static-pod/
findings:
  static_pods.copies_unused:
    severity: warning
    fix: They may hold a Secret's values. Remove both, unless a Pod of another name mounts the folder.
  static_pods.copy_image:
    severity: warning
    at_risk: roll
    fix: The node has to have this image, or be able to pull it. refit_static_pod_copy_image names another; any image with cp will do.
  static_pods.duplicate:
    severity: blocker
    fix: The kubelet loads every file whose name has no leading dot. Move the copy out of the folder.
  static_pods.environment_unsupported:
    severity: blocker
    fix: >-
      The ways out: mount the Secret as a volume and use the program's own option for a file; make the Pod a DaemonSet;
      change the value or the name; for a shell wrapper, set command and let no $(NAME) expand the secret;
      or, for fileKeyRef, upgrade the kubelet to 1.35 with EnvFiles on and PreventStaticPodAPIReferences off, and migrate then.
  static_pods.file_skipped:
    severity: warning
    fix: The kubelet runs no Pod from this, and refit leaves it. Repair the file or move it away.
  static_pods.file_unreadable:
    severity: warning
    at_risk: result
    fix: The kubelet may run a Pod from this, and refit cannot see its references. The node is unknown until you repair the file or move it away.
  static_pods.gate_flag:
    severity: blocker
    fix: Move the gate from the flag to featureGates in the kubelet's config file, and restart the kubelet. migrate then removes it there.
  static_pods.gate_override:
    severity: info
    fix: A 1.37 kubelet does not know this gate. migrate removes it with the last reference, and restarts the kubelet.
  static_pods.layout_unsupported:
    severity: blocker
    fix: refit cannot keep this with host files. Take it out of the manifest, convert the Pod by hand, or make it a DaemonSet.
  static_pods.manifest_edited:
    severity: blocker
    fix: Undo that edit. Or write the manifest anew, with its references and without the annotation refit.k8s/revision, and migrate again.
  static_pods.manifest_invalid:
    severity: blocker
    fix: Repair the manifest.
  static_pods.no_mirror:
    severity: warning
    fix: The Pod will run, but kubectl may not show it. refit then verifies that its containers run, and cannot see whether they are ready.
  static_pods.not_tracked:
    severity: warning
    at_risk: result
    fix: The Pod keeps the copies that it has, and follows no rotation until this is put right.
  static_pods.pull_secret:
    severity: blocker
    waivable: true
    fix: >-
      Credentials on the node serve every Pod on it. Waive this to merge them into the kubelet's config.json.
      Or use a credential provider and remove imagePullSecrets, or make the Pod a DaemonSet.
  static_pods.record_unreadable:
    severity: blocker
    fix: Use the release that wrote it. If it is damaged, remove it; the Pod keeps its copies, and follows no rotation.
  static_pods.reference_unsupported:
    severity: blocker
    fix: refit leaves this Pod whole. Make it a DaemonSet, or remove these references.
  static_pods.references:
    severity: info
    fix: From 1.34 on the kubelet rejects such a Pod, and from 1.37 on no gate prevents that. migrate converts it.
  static_pods.rollback_gate_unknown:
    severity: blocker
    fix: This kubelet would not start with a gate that it does not know. Leave static_pods out of refit_migrations.
  static_pods.rollback_loses_pod:
    severity: blocker
    waivable: true
    fix: The kubelet has been upgraded since the conversion. Leave static_pods out of refit_migrations, or waive this to lose the Pod.
  static_pods.rollback_stops_pod:
    severity: warning
    at_risk: workload
    fix: Leave static_pods out of refit_migrations if the Pod has to keep running.
  static_pods.rotation_unknown:
    severity: warning
    at_risk: result
    fix: >-
      Use credentials that may get this object, to learn whether the copies still match it.
      Until then, or until you waive this, refit_fail_on_blockers fails.
  static_pods.selinux:
    severity: blocker
    fix: Install semanage (policycoreutils-python-utils), so that the files keep their label through a relabel.
  static_pods.shell_unconfirmed:
    severity: blocker
    waivable: true
    fix: Pull the image on the node, or waive this if you know that it has /bin/sh. If the Pod does not start, the old manifest is put back.
  static_pods.shell_wrapper:
    severity: blocker
    waivable: true
    fix: >-
      Waive this to start the command, exec probes and hooks through /bin/sh, which reads the values from a host file; kubectl exec will not see them.
      Or mount the Secret as a volume, make the Pod a DaemonSet, or migrate once the kubelet is at 1.35 with EnvFiles on.
  static_pods.source_forbidden:
    severity: blocker
    fix: Use credentials that may get this object.
  static_pods.source_missing:
    severity: blocker
    fix: Create the object or the key, or mark the reference optional.
  static_pods.stale:
    severity: warning
    at_risk: workload
    is_drift: true
    fix: migrate refreshes the copies, and restarts the Pod if they differ.
  static_pods.undone:
    severity: warning
    at_risk: result
    is_drift: true
    fix: Find what has put the file back, and change it there. migrate converts it again.
  static_pods.url:
    severity: warning
    at_risk: result
    fix: refit sees only manifests on the node's disk. Check those at staticPodURL yourself and waive this; until then the node is unknown.
  static_pods.will_restart:
    severity: info
    fix: The node is not drained for this. If the new Pod does not run, the old manifest is put back.
  static_pods.will_start:
    severity: warning
    at_risk: workload
    fix: Remove the manifest if the Pod should not run.
  static_pods.by_hand:
    severity: blocker
    fix: >-
      On k0s and MicroK8s refit only reports. Put what the Pod needs into host files or make it a DaemonSet, or leave static_pods out of
      refit_migrations.
