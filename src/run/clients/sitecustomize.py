"""Loaded by quota-guard into each Python of a step. It leads connections to the hosts of models through the guard's
proxy, and leaves every other connection as it would have been.

The program sees the user's own variables, while the programs that it starts get the guard's. Afterwards the user's own
`sitecustomize` runs. Every Python of the job must be able to load this file, so it keeps to the syntax of Python 3.6,
and it imports a module only when it needs one.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

SETTINGS: dict = {}
FOLDER = os.path.dirname(__file__)
GATEWAY = os.environ.get("QUOTA_GUARD_GATEWAY", "")
ADDRESS, _, SECRET = GATEWAY[len("http://") :].partition("/")
PROXY = f"http://quota-guard:{SECRET}@{ADDRESS}"
PROXY_VARIABLES = ("HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")
TUNNEL_SECONDS = 60
# The proxy grants a tunnel in one short write.
GRANT_BYTES = 4096

# For each variable that the program does not see as it is: its real value, and the one that is shown.
real_values: "dict[str, str]" = {}
shown_values: "dict[str, str | None]" = {}
reported_hosts: "set[str]" = set()


def show(name: str, value: "str | None") -> None:
    """Changes `os.environ` alone. Libraries in C, and programs that inherit the environment, keep the real value."""
    real_values[name] = os.environ[name]
    shown_values[name] = value
    if value is None:
        del os.environ[name]
    else:
        os.environ[name] = value
    os.putenv(name, real_values[name])


def hide_variables() -> None:
    """The guard's variables would outrank a session's own settings, and keep a `.env` file from setting its own."""
    users_values = {}
    if SETTINGS["hidden"].keys() & SETTINGS["set_by_user"]:
        import json

        try:
            users_values = {it["name"]: it["before"] for it in json.loads(os.environ["QUOTA_GUARD_REPLACED"])}
        except (KeyError, ValueError):
            # A script that writes its variables to a file and reads them again may have lost the record's quotes.
            return
    for name, ours in SETTINGS["hidden"].items():
        if os.environ.get(name) == (ours or PROXY):
            show(name, users_values.get(name))


def leave_path() -> None:
    """Takes this file's folder out of `sys.path` and `PYTHONPATH`."""
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    place = sys.path.index(FOLDER)
    del sys.path[place]
    # `PYTHONPATH=$PYTHONPATH:src` would have begun with an empty entry, which stands for the current folder.
    if FOLDER in entries and len(entries) > 1 and "PYTHONPATH" not in SETTINGS["set_by_user"]:
        entries[entries.index(FOLDER)] = ""
        sys.path.insert(place, os.getcwd())
    if "PYTHONPATH" in os.environ:
        others = [entry for entry in entries if entry not in (FOLDER, SETTINGS["python_entry"])]
        show("PYTHONPATH", os.pathsep.join(others) or None)


def has_chosen_proxy(env: "Mapping[str, str]") -> bool:
    """Whether the script has changed the proxy, so that the gateway would send its requests another way."""
    addresses = {env[name].strip().rpartition("@")[2] for name in PROXY_VARIABLES if env.get(name, "").strip()}
    return ADDRESS not in addresses and addresses != set(SETTINGS["proxies"])


def for_child(env: "dict[str, str]") -> "dict[str, str]":
    """With the guard's variables again. The proxy and its authority go together, or not at all."""
    child = dict(env)
    network = [name for name in shown_values if name != "PYTHONPATH"]
    if all(env.get(name) == shown_values[name] for name in network) and not has_chosen_proxy(env):
        child.update({name: real_values[name] for name in network})
    if "PYTHONPATH" in real_values and env.get("PYTHONPATH") == shown_values["PYTHONPATH"]:
        child["PYTHONPATH"] = real_values["PYTHONPATH"]
    elif env.get("PYTHONPATH"):
        child["PYTHONPATH"] = f"{SETTINGS['python_entry']}{os.pathsep}{os.fsdecode(env['PYTHONPATH'])}"
    return child


def patch_subprocess(subprocess: "Any") -> None:
    start = subprocess.Popen.__init__

    def start_guarded(process: "Any", *arguments: "Any", **options: "Any") -> None:
        env = options.get("env")
        if env is None and any(os.environ.get(name) != value for name, value in shown_values.items()):
            env = os.environ
        # A program that is given an environment of its own, without the guard's variables, gets none of them.
        if env is not None and "QUOTA_GUARD_GATEWAY" in dict(env):
            options["env"] = for_child(dict(env))
        start(process, *arguments, **options)

    # This keeps the signature for `inspect`.
    start_guarded.__wrapped__ = start  # type: ignore[attr-defined]
    subprocess.Popen.__init__ = start_guarded


def has_other_sockets() -> bool:
    """A library that replaces sockets, as a test's mock does, expects to be asked for the real host."""
    import socket

    return str(getattr(socket.socket, "__module__", "")).partition(".")[0] not in ("socket", "gevent", "eventlet")


def gateway_address() -> "tuple[str, int]":
    host, _, port = ADDRESS.partition(":")
    return host, int(port)


def tell_gateway(request: str) -> bool:
    """Whether the gateway is there. It is gone after the run."""
    import socket

    try:
        with socket.create_connection(gateway_address(), timeout=1) as connection:
            if request:
                connection.sendall(request.encode())
                # The gateway drops a request whose client has left.
                connection.recv(1)
    except Exception:  # noqa: BLE001
        # A test that forbids the network raises an error of its own.
        return False
    return True


def may_use_proxy() -> bool:
    # pyOpenSSL does not load its authorities through `ssl`, and would refuse the proxy's.
    has_other_tls = getattr(sys.modules.get("urllib3.util"), "IS_PYOPENSSL", False)
    return not has_other_tls and not has_other_sockets() and not has_chosen_proxy(os.environ) and tell_gateway("")


def is_led_to_proxy(host: str, port: int) -> bool:
    if host in ("localhost", "127.0.0.1", "::1"):
        return False
    if any(f"{name}:{port}" in SETTINGS["hosts"] for name in (host, "*." + host.partition(".")[2])):
        from urllib import request

        return not request.proxy_bypass_environment(host) and may_use_proxy()  # type: ignore[attr-defined]
    # A run that saw no model request names the hosts that were called instead.
    if port != 80 and host not in reported_hosts and not has_other_sockets():
        reported_hosts.add(host)
        tell_gateway(f"GET /{SECRET}/-called-/{host} HTTP/1.0\r\n\r\n")
    return False


def tunnel_request(host: str, port: int) -> bytes:
    from base64 import b64encode

    login = b64encode(f"quota-guard:{SECRET}".encode()).decode()
    head = f"CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\nProxy-Authorization: Basic {login}\r\n\r\n"
    return head.encode()


def patch_ssl(ssl: "Any") -> None:
    """Whichever authorities a client loads, the proxy's is among them."""
    load = ssl.SSLContext.load_verify_locations

    def also_ours(method: "Callable[..., None]") -> "Callable[..., None]":
        def load_both(context: "Any", *arguments: "Any", **options: "Any") -> None:
            method(context, *arguments, **options)
            load(context, cadata=SETTINGS["authority"])

        return load_both

    ssl.SSLContext.load_verify_locations = also_ours(load)
    ssl.SSLContext.set_default_verify_paths = also_ours(ssl.SSLContext.set_default_verify_paths)


def patch_aiohttp(client: "Any") -> None:
    """aiohttp takes a proxy with each request."""
    request = client.ClientSession._request

    async def request_through_proxy(session: "Any", method: str, str_or_url: "Any", **options: "Any") -> "Any":
        try:
            url = session._build_url(str_or_url)
        except (AttributeError, ValueError):
            url = None
        has_own_way = (
            options.get("proxy")
            or getattr(session, "_default_proxy", None)
            or type(session.connector) is not client.TCPConnector
        )
        if url and url.scheme == "https" and not has_own_way and is_led_to_proxy(url.host or "", url.port):
            options["proxy"] = PROXY
        return await request(session, method, str_or_url, **options)

    client.ClientSession._request = request_through_proxy


def patch_urllib(request: "Any") -> None:
    """Clients ask this function for their proxy. Ours takes the place of the user's, and sends on through it."""
    users_proxies = request.getproxies

    def getproxies() -> "dict[str, str]":
        proxies = users_proxies()
        if SETTINGS["proxies"] and may_use_proxy():
            proxies["https" if "https" in proxies else "all"] = PROXY
        return proxies

    request.getproxies = getproxies


def patch_httpcore(httpcore: "Any") -> None:
    """httpx, and so the providers' SDKs, connect through these."""
    blocking, waiting = httpcore.SyncBackend, httpcore._backends.auto.AutoBackend
    connect, connect_async = blocking.connect_tcp, waiting.connect_tcp

    def through_proxy(backend: "Any", host: str, port: int, *rest: "Any", **options: "Any") -> "Any":
        if not is_led_to_proxy(host, port):
            return connect(backend, host, port, *rest, **options)
        stream = connect(backend, *gateway_address(), timeout=TUNNEL_SECONDS)
        stream.write(tunnel_request(host, port), TUNNEL_SECONDS)
        stream.read(GRANT_BYTES, TUNNEL_SECONDS)
        return stream

    async def through_proxy_async(backend: "Any", host: str, port: int, *rest: "Any", **options: "Any") -> "Any":
        if not is_led_to_proxy(host, port):
            return await connect_async(backend, host, port, *rest, **options)
        stream = await connect_async(backend, *gateway_address(), timeout=TUNNEL_SECONDS)
        await stream.write(tunnel_request(host, port), TUNNEL_SECONDS)
        await stream.read(GRANT_BYTES, TUNNEL_SECONDS)
        return stream

    blocking.connect_tcp, waiting.connect_tcp = through_proxy, through_proxy_async


def led_to_proxy(connect: "Callable[..., Any]") -> "Callable[..., Any]":
    """`connect` is a function like `socket.create_connection`."""

    def through_proxy(address: "tuple[str, int]", *rest: "Any", **options: "Any") -> "Any":
        if not is_led_to_proxy(*address):
            return connect(address, *rest, **options)
        # Only the timeout is kept, since a source address may not reach loopback.
        socket = connect(gateway_address(), *rest[:1], **{**options, "source_address": None})
        socket.sendall(tunnel_request(*address))
        socket.recv(GRANT_BYTES)
        return socket

    return through_proxy


def patch_urllib3(connection: "Any") -> None:
    """requests connects through this."""
    connection.create_connection = led_to_proxy(connection.create_connection)


def patch_http_client(client: "Any") -> None:
    """urllib connects through this."""
    connect = client.HTTPSConnection.connect

    def through_proxy(connection: "Any") -> None:
        create = connection._create_connection
        # A program that has put its own function here finds the host in its own way.
        if create is client.socket.create_connection:
            connection._create_connection = led_to_proxy(create)
        connect(connection)

    client.HTTPSConnection.connect = through_proxy


PATCHES: "dict[str, Callable[[Any], None]]" = {
    "ssl": patch_ssl,
    "subprocess": patch_subprocess,
    "http.client": patch_http_client,
    "urllib.request": patch_urllib,
    "aiohttp.client": patch_aiohttp,
    "httpcore": patch_httpcore,
    "httpcore2": patch_httpcore,
    "urllib3.util.connection": patch_urllib3,
}


def patch(module: "Any") -> None:
    try:
        PATCHES[module.__name__](module)
    except AttributeError:
        # A version that lacks what is patched must still work.
        pass


class Patcher:
    """Finds nothing itself, but has a module patched right after it has run."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in PATCHES:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in others if hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return spec
        run = spec.loader.exec_module

        def run_and_patch(module: "Any") -> None:
            run(module)
            if module.__name__ == name:
                patch(module)

        spec.loader.exec_module = run_and_patch
        return spec


def install() -> None:
    hide_variables()
    for name in PATCHES.keys() & sys.modules.keys():
        patch(sys.modules[name])
    sys.meta_path.insert(0, Patcher())


def run_users_module() -> None:
    ours = sys.modules.pop(__name__)
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        # Python looks for a module of this name once this one has run.
        sys.modules.setdefault(__name__, ours)


if GATEWAY:
    install()
leave_path()
run_users_module()
