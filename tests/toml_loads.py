"""containerd configs that grow in one direction each."""

from collections.abc import Callable

from tests.containerd_configs import CRI, RUNC

RUNTIMES = f"{CRI}.containerd.runtimes"
V1 = '"io.containerd.runtime.v1.linux"'
Files = dict[str, str]


def each(pattern: str, count: int) -> str:
    return "".join(pattern.replace("@", str(number)) for number in range(count))


def main(head: str, pattern: str, tail: str = "") -> Callable[[int], Files]:
    return lambda count: {"config.toml": head + each(pattern, count) + tail}


def imports(count: int) -> Files:
    text = f'[{RUNTIMES}.h@]\nruntime_type = "io.containerd.runc.v1"\n[{CRI}.registry.configs."r@".tls]\nca_file = "/ca"\n'
    files = {f"conf.d/{number}.toml": text.replace("@", str(number)) for number in range(count)}
    return {"config.toml": 'imports = ["conf.d/*.toml"]\n' + RUNC, **files}


LOADS: dict[str, Callable[[int], Files]] = {
    "an array of inline tables": main(RUNC + "list = [\n", "  { a = @ },\n", "]\n"),
    "an array with marks in its strings": main(RUNC + "list = [", '"#@", ', "] # end\n"),
    "a long string": main(RUNC + 'text = """\n', "[line @] # }\n", '"""\n'),
    "mirrors": main(RUNC, f'[{CRI}.registry.mirrors."r@.example"]\n  endpoint = ["https://m@.example"]\n'),
    "mirrors with TLS": main(
        RUNC, f'[{CRI}.registry.mirrors."r@"]\n  endpoint = ["https://m@"]\n[{CRI}.registry.configs."m@".tls]\n  ca_file = "/ca"\n'
    ),
    "handlers": main(RUNC, f'[{RUNTIMES}.h@]\n  runtime_type = {V1}\n  runtime_root = "/run/@"\n  sandbox_mode = "shim"\n'),
    "dotted handlers": main(f"version = 2\n[{CRI}.containerd]\n", f'runtimes.h@.runtime_type = {V1}\nruntimes.h@.runtime_root = "/@"\n'),
    "inline handlers": main(f"version = 2\n[{CRI}.containerd]\nruntimes = {{ ", f"h@.runtime_type = {V1}, ", "runc = {} }\n"),
    "keys": main(f'version = 2\n[{CRI}]\nsandbox_image = "pause"\n', "# about @\nkey@ = @\n"),
    "plugins without a version": main("", "[plugins.p@]\n  a = 1\n"),
    "misplaced keys": main(f"version = 3\n[{CRI}]\n", "key@ = @\n"),
    "imports": imports,
}
