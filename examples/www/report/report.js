// Report from a file. The page keeps the file, and sends it again with each change of params.

import { MiniApp } from '/miniapp.js';
import { latestOnly, resultOf } from '/common/latest.js';
import { byId, download, element, image, onFiles, table } from '/common/view.js';
import { questionBox, settingFields } from './controls.js';

/**
 * @typedef {import('./controls.js').Ambiguity} Ambiguity
 * @typedef {Record<string, string | number | null>} Row
 *
 * @typedef {object} Report
 * @property {{file: string, description: string, sheet: string | null, sheets: string[],
 *     rowCount: number}} source
 * @property {{name: string, type: string}[]} columns
 * @property {string | null} groupBy
 * @property {string | null} value
 * @property {{columns: string[], rows: Row[], total: Row}} summary
 * @property {{name: string, alt: string}} chart
 * @property {{name: string}} spreadsheet
 * @property {Ambiguity[]} ambiguities
 * @property {string[]} notes
 */

const SAMPLE = 'orders.csv';

// Fixed, so that a question stays in its place when it is answered.
const QUESTION_ORDER = ['sheet', 'dateOrder', 'decimal'];

const app = new MiniApp('/mini-apps/report/exec');
const dropZone = byId('drop-zone', HTMLElement);
const state = byId('state', HTMLElement);
const failure = byId('failure', HTMLElement);
const questions = byId('questions', HTMLElement);
const settings = byId('settings', HTMLElement);
const output = byId('report', HTMLElement);

/** @type {File[]} */
let files = [];

/** @type {Record<string, string>} */
let params = {};

/**
 * The script drops a question once it is answered. It is kept here, so the answer can be changed.
 *
 * @type {Ambiguity[]}
 */
let asked = [];

const makeReport = latestOnly(fetchReport, showReport, showFailure);

onFiles(dropZone, byId('file', HTMLInputElement), start);
byId('sample', HTMLButtonElement).addEventListener('click', () => start([]));

/** @param {File[]} given None, for the sample. */
function start(given) {
    files = given;
    params = given.length ? {} : { file: SAMPLE };
    asked = [];
    dropZone.classList.add('used');
    [questions, settings, output].forEach((part) => part.replaceChildren());
    update();
}

/**
 * @param {string} param
 * @param {string} value
 */
function choose(param, value) {
    // Another sheet has other columns, and other things to ask.
    if (param === 'sheet') {
        params = {};
        asked = asked.filter((ambiguity) => ambiguity.param === 'sheet');
    }

    params[param] = value;
    update();
}

function update() {
    state.textContent = `Reading ${files[0]?.name ?? SAMPLE}…`;
    failure.textContent = '';
    setStale(true);
    makeReport();
}

/** @param {boolean} stale */
function setStale(stale) {
    output.classList.toggle('stale', stale);
    output.inert = stale;
}

/** @param {AbortSignal} signal */
async function fetchReport(signal) {
    if (files.length > 1) {
        throw new Error(`That was ${files.length} files. Give one at a time.`);
    }

    const reply = await app.runScript('report.py', { files, params, signal });
    const report = /** @type {Report | {error: string}} */ (resultOf(reply));

    if (report === null) {
        throw new Error('The summary is too large to show.');
    }

    if ('error' in report) {
        throw new Error(report.error);
    }

    /** @param {{name: string}} wanted */
    const artifact = ({ name }) => {
        const found = reply.artifacts?.find((candidate) => candidate.name === name);

        if (!found) {
            throw new Error(`The reply lacks ${name}, which may have been too large.`);
        }

        return found;
    };

    return {
        report,
        link: await download(artifact(report.spreadsheet)),
        chart: await image(artifact(report.chart), report.chart.alt),
    };
}

/** @param {{report: Report, link: HTMLAnchorElement, chart: HTMLImageElement}} outcome */
function showReport({ report, link, chart }) {
    const { file, description, rowCount } = report.source;
    const open = report.ambiguities.length;

    state.textContent = `${file}: ${count(rowCount, 'row')}. ${description}.`
        + (open ? ` ${count(open, 'guess', 'guesses')} to check.` : '');
    link.className = 'button';
    link.textContent = 'Download spreadsheet';

    showControls(report);
    output.replaceChildren(
        card(element('div', { className: 'row spread' }, element('h2', {}, 'Summary'), link),
            summaryTable(report)),
        card(element('h2', {}, 'Chart'), chart),
        ...report.notes.length ? [notesCard(report.notes)] : []);
    setStale(false);
}

/** @param {string} message */
function showFailure(message) {
    // The controls stay, so that a choice that failed can be taken back.
    state.textContent = '';
    failure.textContent = message;
    output.replaceChildren();
}

/** @param {Report} report */
function showControls(report) {
    const focused = document.activeElement?.id ?? '';
    const answered = asked.filter(({ param }) => param in params);
    const open = report.ambiguities.filter(({ param }) => !(param in params));

    asked = [...answered, ...open].sort((a, b) =>
        QUESTION_ORDER.indexOf(a.param) - QUESTION_ORDER.indexOf(b.param));
    questions.replaceChildren(...asked.map((ambiguity, position) =>
        questionBox(`question-${position}`, ambiguity, params[ambiguity.param], choose)));
    settings.replaceChildren(...settingFields(report, choose));
    document.getElementById(focused)?.focus();
}

/** @param {Report} report */
function summaryTable({ summary: { columns, rows, total }, groupBy, value }) {
    const all = [...rows, total];
    const hasFractions = all.flatMap(Object.values)
        .some((cell) => typeof cell === 'number' && !Number.isInteger(cell));
    const formats = Object.fromEntries(columns.map((name) => [name,
        columnFormat(all.map((row) => row[name]), hasFractions && name !== 'Rows' ? 2 : 0)]));

    return table(all, {
        columns,
        caption: `${value ?? 'Rows'}${groupBy === null ? '' : ` by ${groupBy}`}`,
        formatNumber: (number, column) => formats[column].format(number),
    });
}

/**
 * Gives all of a column's numbers the decimals that its longest needs, so that they line up.
 *
 * @param {unknown[]} cells
 * @param {number} fewestDecimals
 */
function columnFormat(cells, fewestDecimals) {
    const plain = new Intl.NumberFormat('en', { maximumFractionDigits: 10 });
    const decimals = Math.max(fewestDecimals, ...cells.map((cell) =>
        typeof cell === 'number' ? plain.format(cell).split('.')[1]?.length ?? 0 : 0));

    return new Intl.NumberFormat('en',
        { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** @param {string[]} notes */
function notesCard(notes) {
    const section = card(element('h2', {}, 'How the file was read'),
        element('ul', {}, ...notes.map((note) => element('li', {}, note))));

    section.classList.add('notes');
    return section;
}

/** @param {...Node} children */
function card(...children) {
    return element('section', { className: 'card stack' }, ...children);
}

/**
 * @param {number} number
 * @param {string} one
 * @param {string} many
 */
function count(number, one, many = `${one}s`) {
    return `${number.toLocaleString('en')} ${number === 1 ? one : many}`;
}
