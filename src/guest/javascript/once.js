// A run outside a session. It ends as the process would under plain node.
'use strict';

const { closeSync } = require('node:fs');
const process = require('node:process');

const { Report } = require('./job');
const { beforeReallyExit, intercept } = require('./process-events');
const { launch } = require('./program');

const UNSETTLED_AWAIT = 13;
const NEVER_SETTLES = 'The program awaits a promise that never settles.';

// From DONE to the exit, whose work would take the CPU from the reply.
const EXIT_DELAY_MS = 2;

const { kill, pid } = process;
const { wait } = Atomics;
const sleeper = new Int32Array(new SharedArrayBuffer(4));

/**
 * @param {Report} report
 * @param {number} exitCode
 */
function finish(report, exitCode) {
    for (const fd of [1, 2]) {
        try {
            closeSync(fd);
        } catch {
            // The program has closed it.
        }
    }

    // The helper has the exit code, and node's own teardown would only take time.
    if (report.send(exitCode)) {
        wait(sleeper, 0, 0, EXIT_DELAY_MS);
        kill(pid, 'SIGKILL');
    }
}

/** @param {import('./job').Job} job */
function runOnce(job) {
    const report = new Report(job);
    const progress = job.program
        ? require('./program-mode').launchFile(job)
        : launch(job, { onValue: (value) => report.setValue(value) });
    let isExiting = false;
    let hasDrained = false;

    // Node prints a program's uncaught exception only after the last event, and then exits.
    const isLeftToNode = () => Boolean(job.program) && report.hasFailed;

    beforeReallyExit((exitCode) => isLeftToNode() || finish(report, exitCode));
    intercept({
        beforeExit(deliver) {
            hasDrained = true;
            return deliver();
        },

        uncaughtException(deliver, error) {
            if (deliver()) {
                return true;
            }
            if (isLeftToNode()) {
                return false;
            }
            report.setError(error);
            if (job.program) {
                report.send();
            } else if (isExiting) {
                finish(report, Number(process.exitCode ?? 1));
            }
            return false;
        },

        exit(deliver, exitCode) {
            // The program itself may emit this event.
            if (!(/** @type {any} */ (process)._exiting) || isLeftToNode()) {
                return deliver();
            }

            isExiting = true;
            if (hasDrained && progress.isAwaiting && process.exitCode === undefined) {
                report.setError(new Error(NEVER_SETTLES), false);
                process.exitCode = UNSETTLED_AWAIT;
            }
            deliver();
            finish(report, Number(process.exitCode ?? exitCode));
            return true;
        },
    });
}

module.exports = { runOnce };
