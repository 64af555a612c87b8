// fs.watch() by polling, since a jail has no inotify.
'use strict';

const { Buffer } = require('node:buffer');
const { EventEmitter, on } = require('node:events');
const { lstatSync, readdirSync, statSync } = require('node:fs');
const path = require('node:path');
const { nextTick } = require('node:process');
const { clearInterval, setInterval } = require('node:timers');
const { fileURLToPath, URL } = require('node:url');

/**
 * @typedef {import('node:fs').PathLike} PathLike
 * @typedef {{persistent?: boolean, recursive?: boolean, encoding?: string, signal?: AbortSignal}}
 *     Options
 * @typedef {Map<string, import('node:fs').Stats>} Listing
 */

const POLL_MS = 50;

// Two writes that are closer than this may leave a file with the same times.
const CLOCK_TICK_MS = 10;

/**
 * What goes away meanwhile is left out.
 * @param {string} folder
 * @param {boolean} isRecursive
 * @param {Listing} listing
 */
function addEntries(folder, isRecursive, listing, prefix = '') {
    for (const name of attempt(() => readdirSync(folder)) ?? []) {
        const stats = attempt(() => lstatSync(`${folder}/${name}`));

        if (stats) {
            listing.set(prefix + name, stats);
        }
        if (isRecursive && stats?.isDirectory()) {
            addEntries(`${folder}/${name}`, true, listing, `${prefix}${name}/`);
        }
    }
    return listing;
}

/**
 * @template T
 * @param {() => T} action
 */
function attempt(action) {
    try {
        return action();
    } catch {
        return undefined;
    }
}

/**
 * @param {string} target
 * @param {boolean} isRecursive
 * @returns {Listing}
 */
function list(target, isRecursive) {
    const stats = attempt(() => statSync(target));

    return stats?.isDirectory()
        ? addEntries(target, isRecursive, new Map())
        : new Map(stats && [[path.basename(target), stats]]);
}

/**
 * The events that inotify would have given.
 * @param {Listing} before
 * @param {Listing} after
 */
function* compare(before, after) {
    for (const name of new Set([...before.keys(), ...after.keys()])) {
        const [old, now] = [before.get(name), after.get(name)];
        const isSame = old?.ino === now?.ino;

        if (!isSame) {
            yield ['rename', name];
        }
        if (now?.isFile() &&
            (isSame ? now.ctimeMs !== old?.ctimeMs || now.size !== old.size : now.size > 0)) {
            yield ['change', name];
        }
    }
}

class FSWatcher extends EventEmitter {
    /** @type {NodeJS.Timeout | undefined} */
    #timer;

    /**
     * @param {string} target
     * @param {Options} options
     */
    constructor(target, { persistent = true, recursive = false, encoding, signal }) {
        super();

        let listing = list(target, recursive);

        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, CLOCK_TICK_MS);
        this.#timer = setInterval(() => {
            for (const [type, name] of compare(listing, listing = list(target, recursive))) {
                if (this.#timer) {
                    this.emit('change', type, encoding === 'buffer' ? Buffer.from(name) : name);
                }
            }
        }, POLL_MS);

        if (!persistent) {
            this.unref();
        }
        if (signal?.aborted) {
            this.close();
        }
        signal?.addEventListener('abort', () => this.close());
    }

    close() {
        if (this.#timer) {
            clearInterval(this.#timer);
            this.#timer = undefined;
            nextTick(() => this.emit('close'));
        }
    }

    ref() {
        this.#timer?.ref();
        return this;
    }

    unref() {
        this.#timer?.unref();
        return this;
    }
}

/**
 * @param {PathLike} target
 * @param {any[]} rest Options or an encoding, then a listener. Each may be left out.
 */
function watch(target, ...rest) {
    const listener = rest.find((given) => typeof given === 'function');
    const options = typeof rest[0] === 'string' ? { encoding: rest[0] } : { ...rest[0] };

    // Throws for what is no path, or is not there.
    statSync(target);

    const name = target instanceof URL ? fileURLToPath(target) : String(target);
    const watcher = new FSWatcher(path.resolve(name), options);

    return listener ? watcher.on('change', listener) : watcher;
}

/**
 * @param {PathLike} target
 * @param {Options} [options]
 */
async function* iterate(target, options) {
    const watcher = watch(target, options);
    const signal = options?.signal;

    try {
        for await (const [eventType, filename] of on(watcher, 'change', { signal })) {
            yield { eventType, filename };
        }
    } finally {
        watcher.close();
    }
}

module.exports = { watch, iterate };
