// Builds a sandbox with npm.
'use strict';

const { spawn } = require('node:child_process');
const { existsSync, mkdirSync, writeFileSync } = require('node:fs');
const path = require('node:path');
const process = require('node:process');

const { listPackages } = require('./modules');
const { failure, findFailure } = require('./npm-log');

/** @typedef {import('./npm-log').Failure} Failure */

const TARGET = '/tmp/sandbox';
const CERTIFICATES = '/etc/ssl/certs/ca-certificates.crt';
const STALL_MS = 20000;
const MAX_LOG = 4 << 20;

/** @param {string} registry */
function npmArguments(registry) {
    return [
        'install', `--prefix=${TARGET}`, `--registry=${registry}`, '--cache=/tmp/npm/cache',
        '--userconfig=/tmp/npm/no-user-config', '--globalconfig=/tmp/npm/no-global-config',
        '--no-audit', '--no-fund', '--no-update-notifier', '--no-progress', '--no-color',
        '--ignore-scripts=false', '--foreground-scripts', '--loglevel=http', '--logs-max=0',
        `--fetch-timeout=${STALL_MS}`, '--fetch-retries=0',
    ];
}

function npmEnvironment() {
    const env = { ...process.env };
    const prefix = path.resolve(process.execPath, '../..');

    // Version 12 would skip install scripts, which the jail confines, and refuse a registry's
    // archives on another host, which the proxy rules on. Older ones pass over these names.
    env.npm_config_dangerously_allow_all_scripts = 'true';
    env.npm_config_allow_remote = 'all';

    // Or node-gyp would download the headers, from a host that a build cannot reach.
    if (existsSync(`${prefix}/include/node/node.h`)) {
        env.npm_config_nodedir = prefix;
    }
    if (existsSync(CERTIFICATES)) {
        env.NODE_EXTRA_CA_CERTS = CERTIFICATES;
    }
    return env;
}

/**
 * @param {string} registry
 * @returns {Promise<Failure | null>}
 */
function runNpm(registry) {
    const npm = spawn('npm', npmArguments(registry), { cwd: TARGET, env: npmEnvironment() });
    let log = '';

    npm.stdin.end();
    for (const stream of [npm.stdout, npm.stderr]) {
        stream.on('data', (bytes) => {
            process.stdout.write(bytes);
            log = (log + bytes).slice(-MAX_LOG);
        });
    }

    return new Promise((resolve) => {
        npm.on('error', (/** @type {NodeJS.ErrnoException} */ { code }) => resolve(failure(
            'install_failed',
            code === 'ENOENT' ? 'The server has no npm.' : `npm could not be started (${code}).`)));
        npm.on('close', (status) => resolve(findFailure(log, status !== 0)));

        // A daemon that an install script left behind may hold the pipes for ever.
        npm.on('exit', () => setTimeout(() => {
            npm.stdout.destroy();
            npm.stderr.destroy();
        }, 2000).unref());
    });
}

/**
 * In a package.json, unlike on the command line, npm takes no name for that of a file.
 * @param {string[]} dependencies
 * @returns {Failure | null}
 */
function writeManifest(dependencies) {
    /** @type {Map<string, string>} */
    const ranges = new Map();

    for (const line of dependencies) {
        const at = line.indexOf('@', 1);
        const [name, range] = at < 0 ? [line, '*'] : [line.slice(0, at), line.slice(at + 1)];
        const earlier = ranges.get(name) ?? '*';

        if (earlier === '*') {
            ranges.set(name, range);
        } else if (range !== '*') {
            return failure('resolution_conflict',
                `"${name}" is asked for as both ${earlier} and ${range}; keep one of them.`);
        }
    }

    mkdirSync(`${TARGET}/node_modules`, { recursive: true });
    writeFileSync(`${TARGET}/package.json`,
        JSON.stringify({ private: true, dependencies: Object.fromEntries(ranges) }));
    return null;
}

/** @param {{dependencies: string[], registry: string}} params */
async function main({ dependencies, registry }) {
    let fault = writeManifest(dependencies) ?? await runNpm(registry);

    if (fault?.isTransient) {
        console.log('Trying once more.');
        fault = await runNpm(registry);
    }
    if (fault) {
        return { errorCode: fault.code, errorMessage: fault.message };
    }
    return { provides: listPackages(`${TARGET}/node_modules`).filter((name) => name[0] !== '.') };
}

module.exports = { main };
