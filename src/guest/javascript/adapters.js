// Adapts Node's modules to the jail. A run loads only the adapters that it may need.
'use strict';

const fs = require('node:fs');
const { env } = require('node:process');

/**
 * @param {string} name
 * @returns {(...given: unknown[]) => any}
 */
function fromWatch(name) {
    return (...given) => /** @type {any} */ (require('./watch'))[name](...given);
}

// Before the preloads, which may keep the function.
fs.watch = fromWatch('watch');

/** @param {string} code */
function adaptFor(code) {
    if (env.http_proxy || env.https_proxy) {
        require('./proxy');
    }
    if (code.includes('child_process')) {
        require('./children');
    }
    if (code.includes('watch')) {
        fs.promises.watch = fromWatch('iterate');
        require('node:module').syncBuiltinESMExports();
    }
}

module.exports = { adaptFor };
