// Live output. Only its end is drawn, once a frame, so that a flood cannot freeze the page.

import { byId, element } from '/common/view.js';

const MAX_CHARACTERS = 20_000;
const MAX_PIECES = 500;

const view = byId('log', HTMLPreElement);

/** @type {{kind: string, text: string}[]} */
let pieces = [];
let length = 0;
let shortened = false;
let frame = 0;

export function clearLog() {
    pieces = [];
    length = 0;
    shortened = false;
    drawLog();
}

/**
 * @param {'stdout' | 'stderr' | 'tool'} kind
 * @param {string} text
 */
export function log(kind, text) {
    const last = pieces.at(-1);

    if (last?.kind === kind) {
        last.text += text;
    } else {
        pieces.push({ kind, text });
    }

    length += text.length;
    dropOldest();
    frame ||= requestAnimationFrame(drawLog);
}

/** @param {{name: string, ok: boolean}} call */
export function logTool({ name, ok }) {
    const inLine = pieces.at(-1)?.text.endsWith('\n') === false;

    log('tool', `${inLine ? '\n' : ''}Tool ${name} ${ok ? 'answered' : 'failed'}\n`);
}

export function isLogShortened() {
    return shortened;
}

function dropOldest() {
    while (length > MAX_CHARACTERS || pieces.length > MAX_PIECES) {
        const [first] = pieces;
        const excess = pieces.length > MAX_PIECES ? Infinity : length - MAX_CHARACTERS;

        length -= Math.min(excess, first.text.length);
        first.text = first.text.slice(excess);
        shortened = true;

        if (first.text === '') {
            pieces.shift();
        }
    }
}

export function drawLog() {
    const following = view.scrollHeight - view.scrollTop - view.clientHeight < 8;
    const start = shortened ? [{ kind: 'omitted', text: 'Earlier output is not shown.\n' }] : [];

    cancelAnimationFrame(frame);
    frame = 0;
    view.hidden = length === 0;
    view.replaceChildren(...[...start, ...pieces].map(({ kind, text }) =>
        element('span', { className: kind }, text)));

    if (following) {
        view.scrollTop = view.scrollHeight;
    }
}
