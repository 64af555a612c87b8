// What to do about an error whose cause is the jail, which Node's own message cannot name.
'use strict';

const { existsSync } = require('node:fs');
const path = require('node:path');

const INPUTS = '/tmp/inputs';

/** @param {unknown} wanted */
function findInput(wanted) {
    const given = typeof wanted === 'string' && path.join(INPUTS, path.basename(wanted));

    return given && path.dirname(given) === INPUTS && existsSync(given)
        ? `Input files are in ${INPUTS}, not in the working directory: open '${given}'.`
        : '';
}

/**
 * @param {any} error
 * @returns {string} Empty if there is none.
 */
function adviceFor(error) {
    const { code, message, syscall } = Object(error);
    const isSpawn = /^spawn/.test(syscall);

    if (isSpawn && code === 'EPERM') {
        return 'This run lacks the exec tool, so it cannot start another program.';
    }
    if ((isSpawn || code === 'ERR_WORKER_INIT_FAILED') && /EAGAIN/.test(message)) {
        return 'The processes limit counts threads and processes. Start fewer at a time.';
    }
    if (code === 'EROFS' && message.includes(INPUTS)) {
        return `${INPUTS} is read-only. Write to the working directory instead.`;
    }
    if (/^(?:ERR_)?MODULE_NOT_FOUND$/.test(code)) {
        return findInput(/module '(.+?)'/.exec(message)?.[1]);
    }
    return code === 'ENOENT' && !isSpawn ? findInput(error.path) : '';
}

module.exports = { adviceFor };
