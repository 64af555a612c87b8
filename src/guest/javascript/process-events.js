// Sees the events of `process` without a listener, which a program could count or remove.
'use strict';

const process = require('node:process');

/**
 * @typedef {(deliver: () => boolean, argument: any) => boolean} Interceptor
 * `deliver` calls the program's listeners. Both return whether the event was handled.
 */

/** @param {Record<string, Interceptor>} interceptors */
function intercept(interceptors) {
    const byName = new Map(Object.entries(interceptors));
    const emit = /** @type {(...event: any[]) => boolean} */ (process.emit);

    /** @type {any} */ (process).emit = (/** @type {any[]} */ ...event) => {
        const deliver = () => emit.apply(process, event);

        return byName.get(event[0])?.(deliver, event[1]) ?? deliver();
    };
}

/**
 * Calls `callback` when process.exit() has run the program's listeners.
 * @param {(exitCode: number) => void} callback
 * @returns {(exitCode: number) => never} What ends the process without more ado.
 */
function beforeReallyExit(callback) {
    const internals = /** @type {{reallyExit(exitCode: number): never}} */ (
        /** @type {unknown} */ (process)
    );
    const reallyExit = internals.reallyExit.bind(process);

    internals.reallyExit = (exitCode) => {
        callback(Number(exitCode));
        return reallyExit(exitCode);
    };
    return reallyExit;
}

module.exports = { intercept, beforeReallyExit };
