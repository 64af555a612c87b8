// Finds the last statements of a long program without parsing those before them.
'use strict';

const { Grammar } = require('./grammar');

const TAIL = 8 * 1024;
const MAX_TAIL = 64 * 1024;

/**
 * A place near the end that is in no string, comment or template, or 0 if none is sure.
 * @param {string} code
 */
function findCut(code) {
    const near = code.length - TAIL;
    const line = code.lastIndexOf('\n', near) + 1;
    const isPlain = !/['"/]/.test(code.slice(line, near));
    const cut = isPlain ? Math.max(line, code.lastIndexOf(';', near) + 1) : line;
    const mayBeInside = code.slice(line - 3, line).includes('\\') ||
        (/`|\*\//.test(code.slice(cut)) && /`|\/\*/.test(code.slice(0, cut)));

    return mayBeInside || cut < code.length - MAX_TAIL ? 0 : cut;
}

/**
 * The start of a top-level statement near the end, but not after the one that has the value, or 0.
 * @param {string} code
 */
function findTail(code) {
    const cut = findCut(code);

    try {
        // What parses by itself is inside no bracket. Its first two may be a statement's rest.
        const body = cut ? new Grammar(code.slice(cut)).parse().body.slice(2) : [];
        const first = body.find((/** @type {{type: string}} */ { type }) => {
            return type !== 'EmptyStatement' && type !== 'FunctionDeclaration';
        });

        return first ? cut + first.start : 0;
    } catch {
        return 0;
    }
}

module.exports = { findTail };
