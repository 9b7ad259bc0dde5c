"""The requests that every contender gets."""

import asyncio
import itertools
import json
import time
from dataclasses import dataclass, field
from http.client import HTTPConnection
from urllib.parse import urlsplit

from upstream import LENGTH, LONG_STREAM, TEXT

KEY = "sk-benchmark-0123456789abcdefghijklmnopqrstuvwxyz"
MODEL = "gpt-4o-mini"
PROMPT = "Summarise this news item in one line, and say why it matters. " * 16
TIMEOUT = 60
serials = itertools.count()


def prompt() -> str:
    """No two are alike, so nothing can be answered from a cache."""
    return f"{next(serials)} {PROMPT}"


def body(model: str = MODEL, *, stream: bool = False, **more: object) -> bytes:
    messages = [{"role": "user", "content": prompt()}]
    return json.dumps({"model": model, "messages": messages, "stream": stream, **more}).encode()


def check(status: int, answer: bytes) -> None:
    if status != 200 or TEXT.encode() not in answer:
        raise RuntimeError(f"a request was not answered: {status} {answer[:500]!r}")


@dataclass
class Endpoint:
    base_url: str
    extra_headers: dict[str, str] = field(default_factory=dict)
    model_prefix: str = ""
    route: str = "chat/completions"

    @property
    def path(self) -> str:
        return f"{urlsplit(self.base_url).path}/{self.route}"

    @property
    def headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {KEY}", "content-type": "application/json", **self.extra_headers}


class Client:
    """One kept-alive connection."""

    def __init__(self, endpoint: Endpoint, connection: HTTPConnection | None = None) -> None:
        self.path, self.headers, self.model_prefix = endpoint.path, endpoint.headers, endpoint.model_prefix
        self.connection = connection or HTTPConnection(urlsplit(endpoint.base_url).netloc, timeout=TIMEOUT)

    def ask(self, model: str = MODEL, *, stream: bool = False, **more: object) -> float:
        """Seconds until the whole answer, or until the first byte of a streamed one."""
        return self.exchange(body(self.model_prefix + model, stream=stream, **more), 1 if stream else None)[0]

    def read_long_stream(self) -> float:
        """Seconds until its last byte."""
        took, answer = self.exchange(body(self.model_prefix + MODEL, stream=True, max_tokens=LONG_STREAM), None)
        if answer.count(b'"word') != LONG_STREAM - 1:
            raise RuntimeError("a long stream lost events")
        return took

    def exchange(self, request: bytes, timed_bytes: int | None) -> tuple[float, bytes]:
        """Seconds until so many bytes of the answer, or all of it, and the checked answer."""
        started = time.perf_counter()
        self.connection.request("POST", self.path, request, self.headers)
        response = self.connection.getresponse()
        first = response.read(timed_bytes)
        took = time.perf_counter() - started
        answer = first + response.read()
        check(response.status, answer)
        return took, answer

    def close(self) -> None:
        self.connection.close()


async def read_answer(reader: asyncio.StreamReader) -> None:
    head = await reader.readuntil(b"\r\n\r\n")
    if length := LENGTH.search(head):
        answer = await reader.readexactly(int(length[1]))
    else:
        answer = b""
        while size := int(await reader.readline(), 16):
            answer += (await reader.readexactly(size + 2))[:-2]
        await reader.readline()
    check(int(head.split()[1]), answer)


async def flood(endpoint: Endpoint, clients: int, seconds: float) -> float:
    """Answers a second. On bare sockets, since an HTTP library would be the bottleneck."""
    address = urlsplit(endpoint.base_url)
    headers = "".join(f"{name}: {value}\r\n" for name, value in endpoint.headers.items())
    head = f"POST {endpoint.path} HTTP/1.1\r\nhost: {address.netloc}\r\n{headers}".encode()
    started = time.perf_counter()

    async def keep_asking() -> int:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        answers = 0
        while time.perf_counter() - started < seconds:
            request = body(endpoint.model_prefix + MODEL)
            writer.write(b"%scontent-length: %d\r\n\r\n%s" % (head, len(request), request))
            await read_answer(reader)
            answers += 1
        writer.close()
        return answers

    async with asyncio.timeout(seconds + TIMEOUT):
        counts = await asyncio.gather(*(keep_asking() for _ in range(clients)))
    return sum(counts) / (time.perf_counter() - started)
