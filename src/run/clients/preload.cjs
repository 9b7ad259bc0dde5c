// Preloaded by quota-guard. It leads Node's TLS connections to the hosts of models through the guard's proxy, whichever
// client or agent makes them, and leaves every other connection as it would have been.
// Every Node of the job must be able to load it, so it keeps to the syntax of Node 12.
"use strict";

const SETTINGS = /* settings */ {};
const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy"];

const net = require("net");
const tls = require("tls");
const { Duplex } = require("stream");
const { URL } = require("url");

// A script that writes its variables to a file and reads them again may have lost the record's quotes.
function readReplacements() {
  try {
    return JSON.parse(process.env.QUOTA_GUARD_REPLACED || "[]");
  } catch (_) {
    return [];
  }
}

const replacements = readReplacements();
const isStillOurs = ({ name, ours }) => process.env[name] === ours;
const hasOurs = (name) => replacements.some((it) => it.name === name && isStillOurs(it));

// Libraries that see a proxy behave differently: they get past a test's mocks, and fail on a host given by its IP
// address. So unless the user has a proxy too, this process sees none, while the programs that it starts still do.
function hideProxy() {
  const proxies = replacements.filter(({ name }) => PROXY_VARIABLES.includes(name));
  if (proxies.some(({ before }) => before) || process.env.https_proxy && !hasOurs("https_proxy")) return;
  const isHidden = ({ name }) => PROXY_VARIABLES.includes(name) || name === "NODE_USE_ENV_PROXY";
  const hidden = replacements.filter((it) => isHidden(it) && !it.before && isStillOurs(it));
  if (!hidden.some(({ name }) => name === "HTTPS_PROXY")) return;
  if (hidden.some(({ name }) => name === "NODE_USE_ENV_PROXY")) dropNodesProxyAgent();
  hidden.forEach(({ name }) => delete process.env[name]);
  handDown(hidden);
}

// With NODE_USE_ENV_PROXY, which serves a Node that lacks this script, `fetch` has been given a proxy by now.
function dropNodesProxyAgent() {
  for (const version of [1, 2]) {
    const slot = Symbol.for(`undici.globalDispatcher.${version}`);
    const agent = globalThis[slot];
    const direct = agent && Object.getOwnPropertySymbols(agent).find((key) => key.description === "no proxy agent");
    if (direct) globalThis[slot] = agent[direct];
  }
}

function handDown(hidden) {
  const children = require("child_process");
  // A program that is given an environment of its own, without the guard's certificates, must not get the proxy.
  const completed = (env) => {
    if (!env.QUOTA_GUARD_REPLACED) return env;
    return Object.assign(Object.fromEntries(hidden.map(({ name, ours }) => [name, ours])), env);
  };
  const { spawn } = children.ChildProcess.prototype;
  children.ChildProcess.prototype.spawn = function (options) {
    const pairs = options.envPairs || [];
    const has = (name) => pairs.some((pair) => pair.startsWith(`${name}=`));
    const missing = has("QUOTA_GUARD_REPLACED") ? hidden.filter(({ name }) => !has(name)) : [];
    pairs.push(...missing.map(({ name, ours }) => `${name}=${ours}`));
    return spawn.call(this, options);
  };
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const run = children[name];
    children[name] = function (command, ...rest) {
      const options = rest.find((it) => it && typeof it === "object" && !Array.isArray(it)) || {};
      const words = rest.filter(Array.isArray);
      return run.call(this, command, ...words, { ...options, env: completed(options.env || process.env) });
    };
  }
}

// Node 22 warns of the proxy agent that NODE_USE_ENV_PROXY made, which the user did not ask for.
function dropProxyWarning() {
  const { emit } = process;
  process.emit = function (event, warning) {
    if (event === "warning" && warning && warning.code === "UNDICI-EHPA") return false;
    return emit.apply(this, arguments);
  };
}

// A stream to `host` through the proxy. If the proxy is gone, as after the run, it is a direct connection.
function openTunnel(gateway, host, port) {
  const login = Buffer.from(`quota-guard:${gateway.pathname.slice(1)}`).toString("base64");
  let grant;
  const granted = new Promise((resolve) => (grant = resolve));
  const tunnel = new Duplex({
    read: () => granted.then(() => tunnel.socket.resume()),
    write: (chunk, _, done) => granted.then(() => tunnel.socket.write(chunk, done)),
    final: (done) => granted.then(() => tunnel.socket.end(done)),
    destroy: (error, done) => {
      tunnel.socket.destroy();
      done(error);
    },
  });
  const carry = () => {
    const { socket } = tunnel;
    socket.on("data", (chunk) => tunnel.push(chunk) || socket.pause());
    socket.on("end", () => tunnel.push(null));
    socket.on("error", (error) => tunnel.destroy(error));
    socket.setNoDelay(true);
    grant();
  };
  const goDirect = () => {
    tunnel.socket = net.connect(port, host);
    carry();
  };
  const proxy = net.connect(gateway.port, gateway.hostname);
  tunnel.socket = proxy;
  proxy.once("error", goDirect);
  proxy.write(`CONNECT ${host}:${port} HTTP/1.1\r\nHost: ${host}:${port}\r\nProxy-Authorization: Basic ${login}\r\n\r\n`);
  proxy.once("data", (reply) => {
    if (reply.toString().startsWith("HTTP/1.1 200")) {
      proxy.removeListener("error", goDirect);
      carry();
    } else {
      proxy.destroy();
      goDirect();
    }
  });
  return tunnel;
}

// The options, so that the client trusts the proxy beside all that it trusted before.
function trustingProxy(options) {
  if (options.secureContext) {
    options.secureContext.context.addCACert(SETTINGS.authority);
    return options;
  }
  if (options.ca) return { ...options, ca: [].concat(options.ca, SETTINGS.authority) };
  if (hasOurs("NODE_EXTRA_CA_CERTS")) return options;
  return { ...options, ca: [...tls.rootCertificates, ...extraAuthorities(), SETTINGS.authority] };
}

function extraAuthorities() {
  try {
    return [require("fs").readFileSync(process.env.NODE_EXTRA_CA_CERTS)];
  } catch (_) {
    return [];
  }
}

function leadToProxy(gateway) {
  const hosts = new Set(SETTINGS.hosts);
  const isGuarded = (host, port) => hosts.has(`${host}:${port}`) || hosts.has(`${host.replace(/^[^.]+/, "*")}:${port}`);
  const reported = new Set(["localhost", "127.0.0.1", "::1"]);
  // A run that saw no model request names the hosts that were called instead.
  const report = (host) => {
    if (reported.has(host)) return;
    reported.add(host);
    const socket = net.connect(gateway.port, gateway.hostname).on("error", () => {});
    socket.write(`GET ${gateway.pathname}/-called-/${encodeURIComponent(host)} HTTP/1.0\r\n\r\n`);
    socket.resume().unref();
  };

  // A library that replaces sockets, as a test's mock does, expects to be asked for the real host.
  const plainSockets = [net.connect, net.Socket.prototype.connect];
  const hasOtherSockets = () => net.connect !== plainSockets[0] || net.Socket.prototype.connect !== plainSockets[1];

  const { connect } = tls;
  tls.connect = function (...words) {
    if (hasOtherSockets()) return connect.apply(this, words);
    const done = words.filter((it) => typeof it === "function");
    const options = Object.assign({}, ...words.filter((it) => typeof it === "object"));
    if (typeof words[0] === "number") options.port = words[0];
    if (typeof words[1] === "string") options.host = words[1];
    const host = String(options.socket ? options.servername || options.host : options.host || options.hostname);
    const port = options.port || 443;
    if (!isGuarded(host, port)) {
      if (!options.socket && options.host) report(host);
      return connect.apply(this, words);
    }
    // An agent for a proxy has made its own tunnel, and that may well be through ours.
    if (options.socket) return connect.call(this, trustingProxy(options), ...done);
    // The proxy could not keep a client's own certificate, its check of the server's, or its own way to find the host.
    const hasOwnCheck = options.checkServerIdentity && options.checkServerIdentity !== tls.checkServerIdentity;
    if (options.cert || options.pfx || hasOwnCheck || options.lookup || options.socketPath) return connect.apply(this, words);

    const tunnel = openTunnel(gateway, host, port);
    const socket = connect.call(this, { ...trustingProxy(options), host, socket: tunnel }, ...done);
    // A connection that an agent keeps for later must not keep the process alive.
    for (const name of ["ref", "unref"]) {
      socket[name] = () => {
        tunnel.socket[name]();
        return socket;
      };
    }
    if (options.timeout) socket.setTimeout(options.timeout);
    return socket;
  };
}

if (process.env.QUOTA_GUARD_GATEWAY) {
  if (hasOurs("NODE_USE_ENV_PROXY")) dropProxyWarning();
  hideProxy();
  leadToProxy(new URL(process.env.QUOTA_GUARD_GATEWAY));
}
