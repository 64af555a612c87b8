// A reply as elements. What is too large to draw is cut, and offered whole as a download.

import { download, element, image, table } from '/common/view.js';
import { count, size } from './format.js';

/** @typedef {import('/miniapp.js').Reply} Reply */
/** @typedef {import('/common/view.js').Artifact & {size: number}} Artifact */

const MAX_CHARACTERS = 20_000;
const MAX_ROWS = 200;
const MAX_COLUMNS = 30;
const MAX_CELL = 200;
const MAX_IMAGES = 12;

const IMAGE = /^image\/(png|jpeg|gif|webp|svg\+xml)\b/;

/**
 * @param {Reply} reply Of a run whose `format` was csv.
 * @param {boolean} logShortened
 * @returns {Promise<HTMLElement[]>}
 */
export async function renderReply(reply, logShortened) {
    const artifacts = reply.artifacts ?? [];
    const images = artifacts.filter(({ mediaType }) => IMAGE.test(mediaType)).slice(0, MAX_IMAGES);
    const files = [...artifacts, ...textFiles(reply, logShortened)];

    return [
        reply.error && errorBlock(reply.error),
        reply.truncated.length > 0 && element('p', { className: 'notice warning' },
            `Cut at the limit on size: ${reply.truncated.join(', ')}.`),
        renderResult(reply),
        ...await Promise.all(images.map((each) => image(each, `The image ${each.name}`))),
        files.length > 0 && await renderDownloads(files),
    ].filter((part) => part instanceof HTMLElement);
}

/** @param {string} message */
export function errorBlock(message) {
    return textBlock('Error', clip(message, MAX_CHARACTERS), 'notice error');
}

/**
 * @param {string} label
 * @param {string} text
 */
export function textBlock(label, text, className = '') {
    return element('pre', { className, tabIndex: 0, role: 'group', 'aria-label': label }, text);
}

/** @param {Reply} reply */
function renderResult(reply) {
    if (reply.table && Array.isArray(reply.result)) {
        return renderTable(reply.result, reply.table);
    }

    return reply.output && textBlock('Result', clip(reply.output, MAX_CHARACTERS));
}

/**
 * @param {Record<string, unknown>[]} allRows
 * @param {{columns: string[], rowCount: number}} whole
 */
function renderTable(allRows, whole) {
    const columns = whole.columns.slice(0, MAX_COLUMNS);
    const rows = allRows.slice(0, MAX_ROWS).map((row) => Object.fromEntries(
        columns.filter((name) => Object.hasOwn(row, name))
            .map((name) => [name, clipCell(row[name])])));
    const caption = `${share(rows.length, whole.rowCount, 'row')}, `
        + share(columns.length, whole.columns.length, 'column');

    return table(rows, { columns, caption });
}

/**
 * @param {number} shown
 * @param {number} total
 * @param {string} noun
 */
function share(shown, total, noun) {
    return `${shown < total ? `${shown} of ` : ''}${count(total)} ${noun}${total === 1 ? '' : 's'}`;
}

/** @param {unknown} value */
function clipCell(value) {
    const text = typeof value === 'string' ? value : JSON.stringify(value);

    return text.length > MAX_CELL ? clip(text, MAX_CELL) : value;
}

/**
 * @param {string} text
 * @param {number} limit
 */
function clip(text, limit) {
    const half = limit / 2;

    return text.length > limit ? `${text.slice(0, half)} … ${text.slice(-half)}` : text;
}

/**
 * The table, and each text that the page shows only a part of.
 *
 * @param {Reply} reply
 * @param {boolean} logShortened
 * @returns {Artifact[]}
 */
function textFiles({ table: isTable, output, stdout, stderr, error = '' }, logShortened) {
    const texts = {
        'result.csv': isTable && output,
        'result.txt': !isTable && output.length > MAX_CHARACTERS && output,
        'stdout.txt': logShortened && stdout,
        'stderr.txt': logShortened && stderr,
        'error.txt': error.length > MAX_CHARACTERS && error,
    };

    return Object.entries(texts).flatMap(([name, text]) => {
        const blob = new Blob([text || '']);

        return text
            ? { name, mediaType: 'text/plain', size: blob.size, blob: async () => blob } : [];
    });
}

/** @param {Artifact[]} files */
async function renderDownloads(files) {
    const items = files.map(async (file) => element('li', {},
        await download(file), ' ', element('span', { className: 'muted' }, size(file.size))));

    return element('ul', { className: 'downloads row', 'aria-label': 'Downloads' },
        ...await Promise.all(items));
}
