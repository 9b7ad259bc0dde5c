"""A chat-completions server that answers at once, so that all delay is the gateway's. Prints its port.

Given a certificate, its key and addresses, it speaks TLS at those.
"""

import asyncio
import json
import re
import ssl
import sys
from collections import Counter

SPENT = "spent-model"
TEXT = "A short answer from the model, about as long as one line of a digest. " * 4
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
# A streamed request with this `max_tokens` gets as many events, of one word each.
LONG_STREAM = 2000
USAGE = {"prompt_tokens": 250, "completion_tokens": 64, "total_tokens": 314}


def whole(status: str, body: object) -> bytes:
    data = json.dumps(body).encode()
    return f"HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncontent-length: {len(data)}\r\n\r\n".encode() + data


def completion(kind: str, choice: dict[str, object]) -> dict[str, object]:
    return {"id": "c1", "object": kind, "created": 1, "model": "gpt-4o-mini", "choices": [{"index": 0, **choice}]}


def streamed(texts: list[str]) -> bytes:
    deltas = [*(({"role": "assistant", "content": text}, None) for text in texts), ({}, "stop")]
    events = [completion("chat.completion.chunk", {"delta": delta, "finish_reason": end}) for delta, end in deltas]
    chunks = [f"data: {data}\n\n" for data in [*map(json.dumps, events), "[DONE]"]]
    head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
    return (head + "".join(f"{len(chunk):x}\r\n{chunk}\r\n" for chunk in [*chunks, ""])).encode()


MESSAGE: dict[str, object] = {"message": {"role": "assistant", "content": TEXT}, "finish_reason": "stop"}
ANSWER = whole("200 OK", {**completion("chat.completion", MESSAGE), "usage": USAGE})
STREAM = streamed([TEXT])
# LiteLLM ends a stream that repeats itself.
WORD_BY_WORD = streamed([*(f"word{number} " for number in range(LONG_STREAM - 1)), TEXT])
DAILY_LIMIT = f"Rate limit reached for {SPENT} on requests per day (RPD): Limit 200, Used 200, Requested 1."
REFUSAL = whole(
    "429 Too Many Requests", {"error": {"message": DAILY_LIMIT, "type": "requests", "code": "rate_limit_exceeded"}}
)
asked: Counter[str] = Counter()


def reply(head: bytes, body: bytes) -> bytes:
    if head.startswith(b"GET /counts "):
        counts = whole("200 OK", asked)
        asked.clear()
        return counts
    if not body:
        return whole("404 Not Found", {})
    request = json.loads(body)
    asked[request["model"]] += 1
    if request["model"] == SPENT:
        return REFUSAL
    if not request.get("stream"):
        return ANSWER
    # A gateway may give the field its newer name.
    is_long = LONG_STREAM in (request.get("max_tokens"), request.get("max_completion_tokens"))
    return WORD_BY_WORD if is_long else STREAM


class Connection(asyncio.Protocol):
    """Frames HTTP itself: a web framework would take longer than the delays being measured."""

    transport: asyncio.Transport
    received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, is_whole, body = self.received.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if is_whole and len(body) >= (int(length[1]) if length else 0):
            self.received = b""
            self.transport.write(reply(head, body))


async def serve(identity: list[str], addresses: list[str]) -> None:
    tls, port = None, 0
    if identity:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(identity[0], identity[1])
    for address in addresses:
        server = await asyncio.get_running_loop().create_server(Connection, address, port, backlog=1024, ssl=tls)
        port = server.sockets[0].getsockname()[1]
    print(port, flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1:3], sys.argv[3:] or ["127.0.0.1"]))
