// What a program sees of the tools: `tools` and `ToolError`.
'use strict';

const { Buffer } = require('node:buffer');
const process = require('node:process');

const frames = require('./frames');
const socket = require('./tool-socket');
const values = require('./values');

class ToolError extends Error {}

// `status` is the HTTP status of a location tool's answer, if there was one.
Object.defineProperties(ToolError.prototype, {
    name: { value: 'ToolError', writable: true, configurable: true },
    status: { value: null, writable: true, configurable: true },
});

/**
 * @param {{message: string}} details
 * @param {{stack?: string}} origin Has the frames of the call, which a later tick no longer sees.
 */
function failure({ message, ...rest }, origin) {
    const error = Object.assign(new ToolError(message), rest);

    error.stack = `${error}${String(origin.stack).replace(/^.*/, '')}`;
    return error;
}

/**
 * @param {import('./frames').Frame} answer
 * @param {object} origin
 */
function decode({ type, payload }, origin) {
    if (type === frames.TOOL_TEXT) {
        return payload.toString();
    }

    const value = JSON.parse(payload.toString());
    if (type !== frames.TOOL_JSON) {
        throw failure(value, origin);
    }
    return value;
}

/**
 * Rows that are missing must not go unnoticed by code that ignores `truncated`.
 * @param {string} name
 * @param {any} answer
 */
function warnIfCut(name, answer) {
    if (name === 'psql_query' && answer?.truncated === true && typeof answer.warning === 'string') {
        process.stderr.write(`${answer.warning}\n`);
    }
    return answer;
}

/**
 * @param {string} name
 * @param {unknown} args
 */
async function call(name, args) {
    const origin = {};
    const label = Buffer.from(`${name}\0`);

    Error.captureStackTrace(origin, call);

    /** @param {string} message */
    const refuse = (message) => Promise.reject(failure({ message }, origin));

    if (label.length > frames.MAX_TOOL_NAME + 1 || label.indexOf(0) < label.length - 1) {
        return refuse(`Tool not allowed: ${name}`);
    }
    if (typeof (args ?? {}) !== 'object' || Array.isArray(args)) {
        return refuse(`${name}: the arguments must be one object, such as {name: value}.`);
    }

    const { bytes, isWhole } = values.encode(args ?? {}, frames.MAX_TOOL);
    if (!isWhole) {
        return refuse(`${name}: the arguments are over 16 MiB or nested too deeply.`);
    }
    return socket.request(frames.pack(frames.TOOL_CALL, Buffer.concat([label, bytes]))).then(
        (answer) => warnIfCut(name, decode(answer, origin)),
        (error) => refuse(`The tool call was lost: ${error.message}.`),
    );
}

function list() {
    return decode(socket.requestSync(frames.pack(frames.TOOL_LIST)), new Error());
}

/**
 * The globals of a program that may call these tools.
 * @param {string[]} names
 */
function globals(names) {
    const named = names.map((name) => [name, (/** @type {unknown} */ args) => call(name, args)]);

    return { tools: { ...Object.fromEntries(named), call, list }, ToolError };
}

module.exports = { globals };
