// Preloaded by quota-guard. It leads Node's TLS connections to the hosts of models through the guard's proxy, whichever
// client or agent makes them, and leaves every other connection as it would have been.
// Every Node of the job must be able to load it, so it keeps to the syntax of Node 12.
"use strict";

const SETTINGS = /* settings */ {};
const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];
const SANDBOX_FLAG = /(^|\s)--(experimental-)?permission(\s|$)/;

const net = require("net");
const { delimiter } = require("path");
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

const stillOurs = readReplacements().filter(({ name, ours }) => process.env[name] === ours);
const trustsProxy = stillOurs.some(({ name }) => name === "NODE_EXTRA_CA_CERTS");
// A library that tunnels through the user's own proxy would get past the guard, so with one of those nothing is hidden.
const hidden = SETTINGS.proxies.length ? [] : stillOurs.filter(({ name }) => name in SETTINGS.hidden);

// Libraries that see a proxy behave differently: they get past a test's mocks, and fail on a host given by its IP
// address. Nor can a `.env` file set a variable that is set already. So this process sees the user's own values.
function hideVariables() {
  for (const { name, before } of hidden) {
    if (before === null) delete process.env[name];
    else process.env[name] = before;
  }
}

// The stand-in for Node has left PATH, and npm's scripts may replace NODE_OPTIONS in their turn.
function putLaunchersBack() {
  const { PATH } = process.env;
  if (SETTINGS.launchers && PATH && !PATH.includes(SETTINGS.launchers)) {
    process.env.PATH = SETTINGS.launchers + delimiter + PATH;
  }
}

// The variables to change for a program that is started with `env` and the arguments `words`.
function changesForChild(env, words) {
  const changes = {};
  // A program that is given an environment of its own, without the guard's variables, gets none of them.
  if (!env.QUOTA_GUARD_GATEWAY) return changes;
  // The proxy and its authority go together, or not at all.
  const names = PROXY_VARIABLES.concat(hidden.map(({ name }) => name));
  const usersValue = (name) => (hidden.find((it) => it.name === name) || {}).before || "";
  if (names.every((name) => (env[name] || "") === usersValue(name))) {
    for (const { name, ours } of hidden) changes[name] = ours;
  }
  const options = env.NODE_OPTIONS || "";
  const hasScript = options.includes(SETTINGS.node_option) || options.includes("--import data:");
  if (SANDBOX_FLAG.test([options, ...words].join(" "))) {
    // Under that flag, an older Node may not read this file, and would not start.
    if (options.includes(SETTINGS.node_option)) changes.NODE_OPTIONS = options.replace(SETTINGS.node_option, "");
  } else if (options && !hasScript) {
    changes.NODE_OPTIONS = `${SETTINGS.node_option} ${options}`;
  }
  return changes;
}

function handDown() {
  const children = require("child_process");
  const { spawn } = children.ChildProcess.prototype;
  children.ChildProcess.prototype.spawn = function (options) {
    const pairs = options.envPairs || [];
    const nameOf = (pair) => pair.split("=", 1)[0];
    const env = Object.fromEntries(pairs.map((pair) => [nameOf(pair), pair.slice(nameOf(pair).length + 1)]));
    const changes = changesForChild(env, options.args || []);
    const added = Object.entries(changes).map(([name, value]) => `${name}=${value}`);
    if (added.length) options.envPairs = pairs.filter((pair) => !(nameOf(pair) in changes)).concat(added);
    return spawn.call(this, options);
  };
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const run = children[name];
    children[name] = function (command, ...rest) {
      const options = rest.find((it) => it && typeof it === "object" && !Array.isArray(it)) || {};
      const words = rest.find(Array.isArray);
      const env = options.env || process.env;
      const changes = changesForChild(env, [command].concat(words || []));
      if (!Object.keys(changes).length) return run.call(this, command, ...rest);
      // Node also takes the variables that `env` inherits.
      for (const variable in env) if (!(variable in changes)) changes[variable] = env[variable];
      return run.call(this, command, ...(words ? [words] : []), { ...options, env: changes });
    };
  }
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
  if (trustsProxy) return options;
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
  hideVariables();
  putLaunchersBack();
  handDown();
  leadToProxy(new URL(process.env.QUOTA_GUARD_GATEWAY));
}
