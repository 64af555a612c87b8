// The choice of language and example. Each example keeps its own edits, so switching loses nothing.

import { byId, element } from '/common/view.js';
import { Editor } from './editor.js';
import { LANGUAGES } from './languages.js';
import { recall, remember } from './storage.js';

/** @typedef {import('./languages.js').Example} Example */

const languages = byId('language', HTMLFieldSetElement);
const examples = byId('example', HTMLSelectElement);
const restore = byId('restore', HTMLButtonElement);
const editor = new Editor(byId('editor', HTMLElement), saveDraft);

let language = Object.keys(LANGUAGES).find((name) => name === recall('language')) ?? 'python';
let example = lastExample();

export function currentProgram() {
    return { language, example, code: editor.text };
}

function lastExample() {
    const all = LANGUAGES[language].examples;

    return all.find(({ title }) => title === recall(`example/${language}`)) ?? all[0];
}

/** @param {Example} of */
function draftKey(of) {
    return `draft/${language}/${of.title}`;
}

function saveDraft() {
    const { text } = editor;

    remember(draftKey(example), text === example.code ? null : text);
    markEdits();
}

function markEdits() {
    LANGUAGES[language].examples.forEach((each, at) => {
        const isEdited = recall(draftKey(each)) !== null;

        examples.options[at].text = each.title + (isEdited ? ' (edited)' : '');
    });

    restore.hidden = example.code === '' || editor.text === example.code;
}

function open() {
    example = lastExample();
    editor.open(draftKey(example), language, recall(draftKey(example)) ?? example.code);
    examples.value = example.title;
    markEdits();
}

/** @param {string} name */
function chooseLanguage(name) {
    language = name;
    remember('language', name);
    examples.replaceChildren(
        ...LANGUAGES[name].examples.map(({ title }) => new Option(title, title)));
    open();
}

languages.append(...Object.entries(LANGUAGES).map(([name, { label }]) => element('label', {},
    element('input', {
        type: 'radio',
        name: 'language',
        checked: name === language,
        onchange: () => chooseLanguage(name),
    }),
    label)));

examples.addEventListener('change', () => {
    remember(`example/${language}`, examples.value);
    open();
});

restore.addEventListener('click', () => editor.replace(example.code));
chooseLanguage(language);
