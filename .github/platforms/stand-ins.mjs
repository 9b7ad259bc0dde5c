// A provider and a mail server, on loopback.
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

const violations = [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel-FreeTier", quotaValue: "20" }];
const details = [{ "@type": "type.googleapis.com/google.rpc.QuotaFailure", violations }];
const SPENT = { error: { code: 429, status: "RESOURCE_EXHAUSTED", message: "The quota is used up.", details } };

async function listen(server, port = 0) {
  await once(server.listen(port, "127.0.0.1").unref(), "listening");
  return `127.0.0.1:${server.address().port}`;
}

async function reply(request) {
  if (request.url.endsWith("/chat/completions")) {
    const message = { role: "assistant", content: (await json(request)).model };
    return [200, { choices: [{ index: 0, message, finish_reason: "stop" }] }];
  }
  const model = request.url.match(/models\/(.+):generateContent/)?.[1];
  if (!model) return [404, { message: "Not Found" }];
  const content = { role: "model", parts: [{ text: model }] };
  return model === "first" ? [429, SPENT] : [200, { candidates: [{ content, finishReason: "STOP" }] }];
}

// The model `first` is spent, and any other answers with its name.
export async function provider(port) {
  const server = http.createServer(async (request, response) => {
    const [status, body] = await reply(request);
    response.writeHead(status, { "content-type": "application/json", connection: "close" }).end(JSON.stringify(body));
  });
  return `http://${await listen(server, port)}`;
}

// Adds each mail to `mails`.
export function mailServer(mails) {
  const replies = { EHLO: "250-test\r\n250 AUTH PLAIN", AUTH: "235 OK", DATA: "354 Go on", QUIT: "221 Bye" };
  const talk = (socket) => {
    let mail = null;
    socket.write("220 test\r\n");
    const lines = createInterface({ input: socket, crlfDelay: Infinity }).on("error", () => {});
    lines.on("line", (line) => {
      if (mail && line !== ".") return mail.push(line);
      if (mail) mails.push(mail.join("\n"));
      mail = line === "DATA" ? [] : null;
      socket.write(`${replies[line.slice(0, 4)] ?? "250 OK"}\r\n`);
    });
  };
  return listen(net.createServer(talk));
}
