---
breaking_changes:
  - The controller needs the Python library ``kubernetes`` 37 or later, ``cryptography`` 42 or later, and ``PySocks`` for a SOCKS proxy.
    Run ``pip install -r requirements.txt`` again, or build the execution environment again.
  - A static Pod's manifest or a scanned script in UTF-16 is reported as not read, and such a kubeconfig is refused. Save it as UTF-8.
  - A kubeconfig with the auth-provider ``gcp`` is refused, as kubectl refuses it. Use an exec plugin.
  - refit renews an OIDC token only in a kubeconfig that it may write. Make the file writable, or use a service account.
  - Of several files in ``KUBECONFIG``, the first one's current context counts, as under kubectl. Set ``refit_context`` if you mean another.
  - A kubeconfig's ``as`` and its groups, UID and extra fields are obeyed. refit used to act with the user's own rights.
    Give the user whom it names refit's rights, or choose a context without it.
  - An OIDC issuer's certificate is always verified. For a private CA, set ``idp-certificate-authority`` in the kubeconfig.
security_fixes:
  - A fingerprint of 0.1.0, or any other text with two dashes in ``refit_approved_plan``, no longer selects containerd 2.3.4.
    That release lacks two security fixes.
bugfixes:
  - Proxies work as under kubectl, by ``proxy-url``, ``HTTPS_PROXY`` and ``NO_PROXY``, with a login and with SOCKS5.
  - The API server and etcd may have an intermediate CA, or old certificates without key usage or key identifiers.
  - A rotated OIDC refresh token is stored in the kubeconfig, so that a run no longer ends the operator's login.
  - An exec plugin runs again only once its token has expired, and its failure is given as the cause.
  - A byte that is not UTF-8 no longer stops an edit of the kubelet's or kube-proxy's flags.
    It also stays as it is in GRUB's environment block and in boot entries.
