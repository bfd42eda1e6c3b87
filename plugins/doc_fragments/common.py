# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can say what it would change, without changing it.
    support: full
  diff_mode:
    description: Shows its changes under C(--diff). No secret value is shown.
    support: full
"""

    READ_ONLY = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Shows its changes under C(--diff). It makes none that last.
    support: N/A
    details: There is nothing to show.
"""

    API = r"""
options:
  kubeconfig:
    description:
      - A kubeconfig on the controller.
      - Without this and O(context), the C(K8S_AUTH_*) variables are used, then C(KUBECONFIG), then C(~/.kube/config).
    type: path
  context:
    description: The kubeconfig's context. The default is its current one.
    type: str
requirements:
  - The Python library C(kubernetes) 37 or later, on the controller.
"""

    NODE = r"""
options:
  node:
    description: The Node's name.
    type: str
    required: true
  timeout:
    description: How long to wait, in seconds. An outage of the API is waited out for as long.
    type: int
    default: 600
"""

    ROOT = r"""
options:
  root:
    description:
      - Where the node's files are.
      - Any other value than the default is a mounted node image. Paths and symlinks resolve inside it, and nothing in it is run.
      - An empty value is an error.
    type: path
    default: /
"""

    JOURNAL = r"""
options:
  run:
    description: Names this run in the journal, so that M(refit.k8s.node_restore) can undo it alone. The default is a new name. It may not be empty.
    type: str
notes:
  - Every write is recorded in C(/var/lib/refit) first, with what was there.
  - A host that cannot be reached fails the task, so that C(rescue) sees it.
"""

    ETCD = r"""
options:
  endpoint:
    description: A member's client URL. By default the URL and the certificates are those of the etcd process on the node.
    type: str
  ca_cert:
    description: With O(endpoint), the CA's file on the node.
    type: path
  client_cert:
    description: With O(endpoint), the client certificate's file on the node.
    type: path
  client_key:
    description: With O(endpoint), the client key's file on the node.
    type: path
"""
