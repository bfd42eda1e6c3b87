"""registry.mirrors and registry.configs.*.tls, as the hosts.toml files that make a pull go the same way."""

from urllib.parse import urlsplit

from ....module_utils.errors import Refusal
from ...model.nested import Json, dig, strings
from ..toml_statements import Path, inline

_ANY = "*"
_REAL_HOSTS = {"docker.io": "registry-1.docker.io"}


def tls_by_host(registry: Json) -> dict[str, Json]:
    found = {host: dig(entry, "tls", default={}) for host, entry in dig(registry, "configs", default={}).items()}
    return {host: tls for host, tls in found.items() if any(tls.values())}


def dead_keys(registry: Json) -> list[Path]:
    """Returns the mirrors and TLS settings under a key that is no host name. 1.x loads them, and looks up only hosts."""
    mirrors: list[Path] = [("mirrors", name) for name in dig(registry, "mirrors", default={}) if _is_dead(name)]
    return mirrors + [("configs", host, "tls") for host in tls_by_host(registry) if _is_dead(host)]


def _is_dead(key: str) -> bool:
    return "/" in key or key in ("", ".", "..")


def build(registry: Json) -> dict[str, str]:
    """The text of each file, by the name of its folder."""
    mirrors = {name: strings(dig(mirror, "endpoint")) for name, mirror in dig(registry, "mirrors", default={}).items()}
    tls = tls_by_host(registry)
    # A registry's own folder hides _default, so one that is only there for TLS repeats its mirrors.
    registries = {next((name for name, real in _REAL_HOSTS.items() if real == host), host) for host in tls}
    endpoints = {**{name: mirrors.get(_ANY, []) for name in sorted(registries)}, **mirrors}
    return {"_default" if name == _ANY else name: _text(name, [_url(entry) for entry in urls], tls) for name, urls in endpoints.items()}


def _text(registry: str, urls: list[str], tls: dict[str, Json]) -> str:
    real_host = _REAL_HOSTS.get(registry, registry)
    if registry == _ANY:
        server = None
    elif any(urlsplit(url).netloc == registry for url in urls):
        # With the registry among its own endpoints, there was no falling back to it.
        *urls, server = urls
    else:
        server = _url(real_host)
        urls = urls[:-1] if urls[-1:] == [server] else urls
    lines = ["# Written by refit.k8s, from the registry settings in containerd's config."]
    lines += [f"server = {inline(server)}", *_settings(server, tls)] if server else []
    for url in dict.fromkeys(urls):
        lines += ["", f"[host.{inline(url)}]", *(f"  {line}" for line in ['capabilities = ["pull", "resolve"]', *_settings(url, tls)])]
    # Before 1.7.32, a file without this table is skipped.
    return "\n".join(lines if urls else [*lines, "", "[host]"]) + "\n"


def _url(endpoint: str) -> str:
    if "@" in endpoint:
        raise Refusal("containerd.setting_removed", "an endpoint in registry.mirrors has a password in its address")
    if "://" not in endpoint:
        is_local = urlsplit(f"//{endpoint}").hostname in ("localhost", "127.0.0.1", "::1")
        endpoint = f"{'http' if is_local else 'https'}://{endpoint}"
    return endpoint.rstrip("/")


def _settings(url: str, tls_of: dict[str, Json]) -> list[str]:
    parts = urlsplit(url)
    tls = tls_of.get(parts.netloc, {})
    settings = {
        # The old code used a path as given, and the new one appends /v2.
        "override_path": bool(parts.path),
        "ca": tls.get("ca_file"),
        "client": tls.get("cert_file") and [[tls["cert_file"], tls.get("key_file", "")]],
        "skip_verify": tls.get("insecure_skip_verify"),
    }
    return [f"{key} = {inline(value)}" for key, value in settings.items() if value]
