// What a run is given: files, parameters and standard input.

import { byId, element, onFiles } from '/common/view.js';
import { messageOf, size } from './format.js';

const list = byId('files', HTMLUListElement);
const picker = byId('picker', HTMLInputElement);
const params = byId('params', HTMLTextAreaElement);
const stdin = byId('stdin', HTMLTextAreaElement);

/** @type {Map<string, File>} */
const files = new Map();

/** @type {string[]} */
let samples = [];

/** The request's fields. Throws if the parameters are not JSON. */
export function currentInputs() {
    return {
        params: parseParams(),
        stdin: stdin.value || undefined,
        files: files.size > 0 ? [...files.values()] : undefined,
    };
}

/** @param {string[]} paths */
export function showSamples(paths) {
    samples = paths.map((path) => path.replace('/tmp/inputs/', ''));
    showFiles();
}

/** @returns {unknown} */
function parseParams() {
    try {
        return params.value.trim() ? JSON.parse(params.value) : undefined;
    } catch (error) {
        params.ariaInvalid = 'true';
        throw new Error(`The parameters are not JSON: ${messageOf(error)}`, { cause: error });
    }
}

function showFiles() {
    list.replaceChildren(
        ...[...files.values()].map((file) =>
            item(file.name, element('span', {}, `${size(file.size)} `, removeButton(file)))),
        ...samples.filter((name) => !files.has(name)).map((name) => item(name, 'sample')));
}

/**
 * @param {string} name
 * @param {Node | string} detail
 */
function item(name, detail) {
    return element('li', { className: 'row spread' },
        element('code', {}, name), element('span', { className: 'hint' }, detail));
}

/** @param {File} file */
function removeButton({ name }) {
    const onclick = () => {
        files.delete(name);
        showFiles();
        picker.focus();
    };

    return element('button', { className: 'quiet', 'aria-label': `Remove ${name}`, onclick },
        'Remove');
}

// The whole page takes files: one that missed a smaller zone would replace the page.
onFiles(document.body, picker, (added) => {
    added.forEach((file) => files.set(file.name, file));
    showFiles();
    list.scrollIntoView({ block: 'nearest' });
});

params.addEventListener('input', () => params.removeAttribute('aria-invalid'));
