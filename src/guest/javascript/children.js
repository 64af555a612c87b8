// Puts the advice into the errors of child_process, which programs tend to catch.
'use strict';

const childProcess = require('node:child_process');
const { syncBuiltinESMExports } = require('node:module');

const { adviceFor } = require('./advice');

/** @param {any} error */
function amend(error) {
    const advice = adviceFor(error);

    if (advice) {
        const message = `${error.message}. ${advice}`;

        error.stack = error.stack.replace(error.message, () => message);
        error.message = message;
    }
    return advice;
}

/**
 * @param {any} owner
 * @param {string} name
 */
function adapt(owner, name) {
    owner[name] = new Proxy(owner[name], {
        apply(start, receiver, given) {
            try {
                const outcome = Reflect.apply(start, receiver, given);

                // spawnSync() only returns its error, and few programs look for it.
                if (amend(outcome?.error)) {
                    process.stderr.write(`${outcome.error.message}\n`);
                }
                return outcome;
            } catch (error) {
                amend(error);
                throw error;
            }
        },
    });
}

adapt(childProcess.ChildProcess.prototype, 'spawn');
['execFileSync', 'execSync', 'spawnSync'].forEach((name) => adapt(childProcess, name));
syncBuiltinESMExports();
