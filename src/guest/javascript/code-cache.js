// Loads the runner's own files from V8's code cache, which prepare.js leaves. Node does not fork,
// so without it every jail would compile them anew. V8 refuses a cache that does not fit.
'use strict';

const { readFileSync, renameSync, writeFileSync } = require('node:fs');
const { Script } = require('node:vm');

// No jail can write here.
const FOLDER = '/var/cache/miniapp';

/** @type {Map<string, Script>} */
const scripts = new Map();

/** @type {Map<string, {exports: unknown}>} */
const modules = new Map([['./code-cache', module]]);

/** @param {string} name */
function readCache(name) {
    try {
        return readFileSync(`${FOLDER}/${name}.v8`);
    } catch {
        return undefined;
    }
}

/**
 * Runs the text as a CommonJS module, and returns its exports.
 * @param {string} name
 * @param {string} text
 * @returns {any}
 */
function evaluate(name, text) {
    const filename = `${__dirname}/${name}.js`;
    const module = { exports: {} };
    const wrapped = `(function (exports, require, module, __filename, __dirname) {${text}\n})`;
    const script = new Script(wrapped, { filename, cachedData: readCache(name) });

    scripts.set(name, script);
    modules.set(`./${name}`, module);
    script.runInThisContext()(module.exports, load, module, filename, __dirname);
    return module.exports;
}

/**
 * What `require` is to the runner's files.
 * @param {string} specifier
 * @returns {any}
 */
function load(specifier) {
    if (!specifier.startsWith('./')) {
        return require(specifier);
    }
    return modules.get(specifier)?.exports ??
        evaluate(specifier.slice(2), readFileSync(`${__dirname}/${specifier}.js`, 'utf8'));
}

load.cache = require.cache;

/** A file appears whole, since jails are starting meanwhile. */
function save() {
    for (const [name, script] of scripts) {
        writeFileSync(`${FOLDER}/next`, script.createCachedData());
        renameSync(`${FOLDER}/next`, `${FOLDER}/${name}.v8`);
    }
}

module.exports = { load, save };
