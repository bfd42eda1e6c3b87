---
# Upstream facts about static Pods. Versions are quoted so that 1.30 stays 1.30.
# Source: the feature gates' reference pages.
reference_gate: PreventStaticPodAPIReferences
references_rejected: "1.34"
reference_gate_removed: "1.37"
# The first kubelet with the gate EnvFiles on by default, and with the quoted file syntax.
env_files: "1.35"
# The first kubelet that takes any printable name for a variable by default.
relaxed_variable_names: "1.32"
# Source: KEP-3721.
env_file_value_bytes: 32768
# Any image with `cp` will do.
copy_image: busybox:1.37.0
