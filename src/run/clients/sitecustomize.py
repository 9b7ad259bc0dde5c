"""Loaded by quota-guard into each Python of a step, so that its clients use the guard's proxy and trust it.

It imports no module that the program does not import itself, and then runs the user's own `sitecustomize`.
Every Python of the job must be able to load it, so it keeps to the syntax of Python 3.6.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SETTINGS: dict = {}
FOLDER = os.path.dirname(__file__)
GATEWAY = os.environ.get("QUOTA_GUARD_GATEWAY", "")
TUNNEL_SECONDS = 60
# The proxy grants a tunnel in one short write.
GRANT_BYTES = 4096


def proxy() -> "str | None":
    """The proxy's address, unless the script has chosen another or the proxy is gone."""
    address, _, secret = GATEWAY[len("http://") :].partition("/")
    ours = f"http://quota-guard:{secret}@{address}"
    if SETTINGS["has_variables"]:
        return ours if os.environ.get("https_proxy", os.environ.get("HTTPS_PROXY")) == ours else None
    import socket

    try:
        socket.create_connection(("127.0.0.1", int(address.partition(":")[2])), timeout=1).close()
    except OSError:
        return None
    return ours


def is_guarded(host: str, port: int) -> bool:
    return any(f"{name}:{port}" in SETTINGS["hosts"] for name in (host, "*." + host.partition(".")[2]))


def was_unset(name: str) -> bool:
    """Whether the variable is there only because the guard set it."""
    return name in SETTINGS["unset"]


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


def patch_requests(sessions: "Any") -> None:
    """requests lets REQUESTS_CA_BUNDLE outrank a session's `verify`, which the guard's own must not do."""
    merge = sessions.Session.merge_environment_settings

    def merge_settings(session: "Any", url: str, proxies: "Any", stream: "Any", verify: "Any", cert: "Any") -> "Any":
        settings = merge(session, url, proxies, stream, verify, cert)
        is_ours = str(settings["verify"]).startswith(os.path.dirname(FOLDER))
        if is_ours and verify is None and was_unset("REQUESTS_CA_BUNDLE") and was_unset("CURL_CA_BUNDLE"):
            settings["verify"] = session.verify
        # It also lets HTTPS_PROXY outrank a session's own proxy.
        own = session.proxies.get("https") or session.proxies.get("all")
        if own and settings["proxies"].get("https") == proxy() and was_unset("HTTPS_PROXY"):
            settings["proxies"]["https"] = own
        return settings

    sessions.Session.merge_environment_settings = merge_settings


def patch_aiohttp(client: "Any") -> None:
    """aiohttp ignores the proxy's variables unless it is told to trust them."""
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
        if url and url.scheme == "https" and not has_own_way and is_guarded(url.host or "", url.port):
            options["proxy"] = proxy()
        return await request(session, method, str_or_url, **options)

    client.ClientSession._request = request_through_proxy


def patch_urllib(request: "Any") -> None:
    """Clients ask this function for their proxy, also where no variable names ours."""
    users_proxies = request.getproxies

    def getproxies() -> "dict[str, str]":
        proxies = users_proxies()
        ours = proxy()
        if ours and was_unset("HTTPS_PROXY") and has_other_sockets():
            proxies.pop("https", None)
        elif ours:
            proxies["https"] = ours
        return proxies

    request.getproxies = getproxies


def has_other_sockets() -> bool:
    """A library that replaces sockets, as a test's mock does, expects to be asked for the real host."""
    import socket

    return str(getattr(socket.socket, "__module__", "")).partition(".")[0] not in ("socket", "gevent", "eventlet")


def detour(host: str, port: int) -> "tuple[tuple[str, int], bytes] | None":
    """For a direct connection that is to go through the proxy instead: its address, and the request for a tunnel."""
    if not is_guarded(host, port) or not proxy() or has_other_sockets():
        return None
    from base64 import b64encode
    from urllib import request

    if request.proxy_bypass_environment(host):  # type: ignore[attr-defined]
        return None
    address, _, secret = GATEWAY[len("http://") :].partition("/")
    login = b64encode(f"quota-guard:{secret}".encode()).decode()
    head = f"CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\nProxy-Authorization: Basic {login}\r\n\r\n"
    return ("127.0.0.1", int(address.partition(":")[2])), head.encode()


def patch_httpcore(httpcore: "Any") -> None:
    """httpx, and so the providers' SDKs, ignore the proxy's variables once they are given a transport."""
    blocking, waiting = httpcore.SyncBackend, httpcore._backends.auto.AutoBackend
    connect, connect_async = blocking.connect_tcp, waiting.connect_tcp

    def through_proxy(backend: "Any", host: str, port: int, *rest: "Any", **options: "Any") -> "Any":
        way = detour(host, port)
        if way is None:
            return connect(backend, host, port, *rest, **options)
        stream = connect(backend, *way[0], timeout=TUNNEL_SECONDS)
        stream.write(way[1], TUNNEL_SECONDS)
        stream.read(GRANT_BYTES, TUNNEL_SECONDS)
        return stream

    async def through_proxy_async(backend: "Any", host: str, port: int, *rest: "Any", **options: "Any") -> "Any":
        way = detour(host, port)
        if way is None:
            return await connect_async(backend, host, port, *rest, **options)
        stream = await connect_async(backend, *way[0], timeout=TUNNEL_SECONDS)
        await stream.write(way[1], TUNNEL_SECONDS)
        await stream.read(GRANT_BYTES, TUNNEL_SECONDS)
        return stream

    blocking.connect_tcp, waiting.connect_tcp = through_proxy, through_proxy_async


def patch_urllib3(connection: "Any") -> None:
    """urllib3 never reads the proxy's variables, and requests does not with `trust_env=False`."""
    connect = connection.create_connection

    def through_proxy(address: "tuple[str, int]", *rest: "Any", **options: "Any") -> "Any":
        way = detour(*address)
        if way is None:
            return connect(address, *rest, **options)
        socket = connect(way[0], *rest, **{**options, "source_address": None})
        socket.sendall(way[1])
        socket.recv(GRANT_BYTES)
        return socket

    connection.create_connection = through_proxy


PATCHES: "dict[str, Callable[[Any], None]]" = {
    "ssl": patch_ssl,
    "urllib.request": patch_urllib,
    "aiohttp.client": patch_aiohttp,
    "requests.sessions": patch_requests,
    "httpcore": patch_httpcore,
    "httpcore2": patch_httpcore,
    "urllib3.util.connection": patch_urllib3,
}


def patch_for(name: str) -> "Callable[[Any], None] | None":
    # pip and others have copies of requests inside their own packages.
    return PATCHES.get("requests.sessions" if name.endswith(".requests.sessions") else name)


def patch(module: "Any") -> None:
    apply = patch_for(module.__name__)
    try:
        if apply:
            apply(module)
    except AttributeError:
        # A version that lacks what is patched must still work.
        pass


class Patcher:
    """Finds nothing itself, but has a module patched right after it has run."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if patch_for(name) is None:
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
    for name in PATCHES.keys() & sys.modules.keys():
        patch(sys.modules[name])
    sys.meta_path.insert(0, Patcher())


def leave_path() -> None:
    place = sys.path.index(FOLDER)
    # `PYTHONPATH=$PYTHONPATH:src` would have begun with an empty entry, which stands for the current folder.
    if os.environ.get("PYTHONPATH") != FOLDER and was_unset("PYTHONPATH"):
        sys.path[place] = os.getcwd()
    else:
        del sys.path[place]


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
