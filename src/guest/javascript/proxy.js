// Sends fetch, http and https through the proxy that the environment names. Node itself would not.
'use strict';

const { readFileSync } = require('node:fs');
const http = require('node:http');
const https = require('node:https');
const net = require('node:net');
const process = require('node:process');
const tls = require('node:tls');
const { URL } = require('node:url');

/**
 * @typedef {{host: string, port: number}} Address
 * @typedef {(error: Error | null, socket?: net.Socket) => void} Connected
 */

const DEFAULT_PORTS = { http: 80, https: 443 };
const REFUSED = 'ERR_PROXY_TUNNEL';
const DISPATCHER = /^undici\.globalDispatcher\.\d+$/;

/** @type {string[] | undefined} */
let authorities;

/** @param {string} name */
function setting(name) {
    return process.env[name] ?? process.env[name.toUpperCase()] ?? '';
}

/**
 * @param {string} host
 * @param {unknown} port
 * @param {'http' | 'https'} scheme
 * @returns {Address}
 */
function addressOf(host, port, scheme) {
    return { host: host.replace(/^\[|\]$/g, ''), port: Number(port) || DEFAULT_PORTS[scheme] };
}

/** @param {Address} address */
function authorityOf({ host, port }) {
    return `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/**
 * As for curl, a name in no_proxy covers its subdomains.
 * @param {Address} target
 */
function isExempt(target) {
    const names = [target.host, authorityOf(target)].map((name) => `.${name.toLowerCase()}`);

    return setting('no_proxy').toLowerCase().split(/[\s,]+/).filter(Boolean).some((entry) => {
        return entry === '*' || names.some((name) => name.endsWith(entry.replace(/^\*?\.?/, '.')));
    });
}

/**
 * A library that reads the environment itself asks for the proxy, and must reach it directly.
 * @param {Address} target
 * @param {'http' | 'https'} scheme
 */
function proxyFor(target, scheme) {
    const url = setting(`${scheme}_proxy`);
    if (!url || isExempt(target)) {
        return undefined;
    }

    const { hostname, port } = new URL(url.includes('://') ? url : `http://${url}`);
    const proxy = addressOf(hostname, port, 'http');
    return authorityOf(proxy) === authorityOf(target) ? undefined : proxy;
}

/**
 * Plain HTTP takes a tunnel too, so that a refusal is an error and cannot pass for an answer.
 * @param {Address} proxy
 * @param {Address} target
 * @returns {Promise<net.Socket>}
 */
function tunnel(proxy, target) {
    const path = authorityOf(target);
    const createConnection = () => net.connect({ ...proxy, noDelay: true });

    return new Promise((resolve, reject) => {
        const request = http.request({
            method: 'CONNECT', path, headers: { host: path }, createConnection,
        });

        request.on('error', reject).on('connect', ({ statusCode, statusMessage }, socket) => {
            if (statusCode === 200) {
                resolve(socket);
                return;
            }
            const error = new Error(`No connection to ${path}: ${statusCode} ${statusMessage}`);

            socket.destroy();
            reject(Object.assign(error, { code: REFUSED, statusCode }));
        }).end();
    });
}

/** Node reads this variable only as it starts, which is before a run has its environment. */
function trustedAuthorities() {
    const file = process.env.NODE_EXTRA_CA_CERTS;

    if (file) {
        authorities ??= [...tls.rootCertificates, readFileSync(file, 'utf8')];
    }
    return authorities;
}

/**
 * In the prototype, so that the program's own agents have it too.
 * @param {any} prototype
 * @param {'http' | 'https'} scheme
 */
function adaptAgents(prototype, scheme) {
    const { createConnection } = prototype;

    prototype.createConnection = function (/** @type {any[]} */ ...parameters) {
        const [options, done] = parameters;
        const isPlain = typeof done === 'function' && !options.socketPath && !options.socket;
        const target = isPlain && addressOf(options.host ?? 'localhost', options.port, scheme);
        const proxy = target && proxyFor(target, scheme);

        if (!proxy) {
            return createConnection.apply(this, parameters);
        }
        tunnel(proxy, target).then((socket) => scheme === 'http' ? socket : createConnection.call(
            this, { ...options, socket, ca: options.ca ?? trustedAuthorities() },
        )).then((socket) => done(null, socket.setTimeout(options.timeout ?? 0)), done);
        return undefined;
    };
}

/**
 * @param {net.Socket} socket
 * @param {string} event
 * @returns {Promise<net.Socket>}
 */
function whenReady(socket, event) {
    return new Promise((resolve, reject) => {
        socket.on('error', reject).once(event, () => resolve(socket));
    });
}

/** @param {{protocol: string, hostname: string, port: string}} origin */
async function connectForFetch({ protocol, hostname, port }) {
    const scheme = protocol === 'https:' ? 'https' : 'http';
    const target = addressOf(hostname, port, scheme);
    const proxy = proxyFor(target, scheme);
    const socket = await (proxy
        ? tunnel(proxy, target)
        : whenReady(net.connect({ ...target, noDelay: true }), 'connect'));

    return scheme === 'http' ? socket : whenReady(tls.connect({
        socket,
        host: target.host,
        servername: net.isIP(target.host) ? undefined : target.host,
        ALPNProtocols: ['http/1.1'],
        ca: trustedAuthorities(),
    }), 'secureConnect');
}

/** Node does not export undici's Agent, but keeps one where every copy of undici looks for it. */
function replaceDispatcher() {
    void globalThis.Response; // loads undici

    const key = Object.getOwnPropertySymbols(globalThis)
        .filter(({ description = '' }) => DISPATCHER.test(description))
        .reduce((a, b) => (String(a) > String(b) ? a : b));
    const { constructor: Agent } = Reflect.get(globalThis, key);

    // Any other kind is the program's own choice.
    if (Agent.name === 'Agent') {
        Reflect.set(globalThis, key, new Agent({
            connect(/** @type {any} */ origin, /** @type {Connected} */ done) {
                connectForFetch(origin).then((socket) => done(null, socket), done);
            },
        }));
    }
}

/** Loading undici takes longer than most runs, so that waits for the first fetch. */
function adaptFetch() {
    const { fetch: plainFetch } = globalThis;
    let isReady = false;

    globalThis.fetch = async function fetch(resource, options = undefined) {
        if (!isReady) {
            isReady = true;
            replaceDispatcher();
        }
        try {
            return await plainFetch(resource, options);
        } catch (/** @type {any} */ error) {
            if (error?.cause?.code === REFUSED) {
                error.message += `: ${error.cause.message}`;
            }
            throw error;
        }
    };
}

adaptAgents(http.Agent.prototype, 'http');
adaptAgents(https.Agent.prototype, 'https');
adaptFetch();
