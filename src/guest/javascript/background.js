// What a session's call leaves running: timers, servers, workers and other handles.
'use strict';

const { Server } = require('node:net');
const process = require('node:process');
const { clearImmediate, clearTimeout, setImmediate, setTimeout } = require('node:timers');

const MIN_SWEEP = 1024;

/** @type {any[]} The timers and immediates of the current call. */
let timers = [];
let sweepAt = MIN_SWEEP;

/** @type {import('node:worker_threads').Worker[]} */
let workers = [];

/** @param {object} timer */
function addTimer(timer) {
    if (timers.length >= sweepAt) {
        timers = timers.filter(({ _destroyed, _onImmediate }) => !_destroyed || _onImmediate);
        sweepAt = Math.max(MIN_SWEEP, 2 * timers.length);
    }
    timers.push(timer);
}

/** @param {import('node:worker_threads').Worker} worker */
function addWorker(worker) {
    workers.push(worker);
}

/**
 * Node cannot list its timers, and async_hooks would slow every promise. But each constructor
 * assigns this property, whichever module asked for the timer.
 * @param {object} sample
 * @param {string} property
 */
function trackLike(sample, property) {
    Object.defineProperty(Object.getPrototypeOf(sample), property, {
        set(value) {
            const attributes = { value, writable: true, enumerable: true, configurable: true };

            addTimer(Object.defineProperty(this, property, attributes));
        },
    });
}

function track() {
    const timeout = setTimeout(() => {});
    const immediate = setImmediate(() => {});

    clearTimeout(timeout);
    clearImmediate(immediate);
    trackLike(timeout, '_onTimeout');
    trackLike(immediate, '_onImmediate');
}

/** @returns {any[]} */
function activeHandles() {
    return /** @type {any} */ (process)._getActiveHandles();
}

/** Keeps the call from waiting for what listens, and for the connections that it has accepted. */
function releaseServers() {
    for (const handle of activeHandles()) {
        if (handle instanceof Server || handle.server || handle.addMembership) {
            handle.unref();
        }
    }
}

function releaseIntervals() {
    timers.filter(({ _repeat }) => _repeat).forEach((timer) => timer.unref());
}

/** Stops the work of a call that failed, and keeps later calls from waiting for the rest. */
function cancel() {
    for (const timer of timers.filter((candidate) => candidate.hasRef())) {
        ('_onImmediate' in timer ? clearImmediate : clearTimeout)(timer);
    }
    workers.forEach((worker) => worker.terminate());
    activeHandles().forEach((handle) => handle.unref?.());
}

/** Node retries an immediate that was terminated, and throws for as long as it is marked as run. */
function defuseImmediate() {
    for (const timer of timers.filter((candidate) => candidate._destroyed)) {
        if (timer._onImmediate) {
            Object.assign(timer, { _destroyed: false, _onImmediate() {} });

            // The retry takes it off Node's count again. One that is unlinked stays on it.
            const [before, , after] = [1, 2, 3].map(() => setImmediate(() => {}).unref());
            Object.assign(before, { _idleNext: after });
            Object.assign(after, { _idlePrev: before });
        }
    }
}

/** What there is so far belongs to no call. */
function forget() {
    timers = [];
    workers = [];
}

module.exports = {
    track,
    addWorker,
    releaseServers,
    releaseIntervals,
    cancel,
    defuseImmediate,
    forget,
};
