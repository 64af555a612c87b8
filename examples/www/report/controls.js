// The controls that set the report script's params.

import { element } from '/common/view.js';

/**
 * @typedef {{param: string, column: string | null, value: string | null, message: string,
 *     choices: {value: string, label: string}[]}} Ambiguity
 * @typedef {(param: string, value: string) => void} Choose
 */

/**
 * Says what the script had to guess, with a button for each reading.
 *
 * @param {string} id
 * @param {Ambiguity} ambiguity
 * @param {string | undefined} answer
 * @param {Choose} choose
 */
export function questionBox(id, { param, column, value, message, choices }, answer, choose) {
    const settled = answer !== undefined;
    const subject = value === null ? `The ${param} to read:` : `In "${column}", "${value}" means:`;

    const buttons = choices.map((choice, position) => element('button', {
        id: `${id}-${position}`,
        'aria-pressed': choice.value === answer,
        onclick: () => choose(param, choice.value),
    }, choice.label));

    return element('div',
        { className: `question notice ${settled ? '' : 'warning'}`, role: 'group',
            'aria-labelledby': id },
        element('p', { id }, settled ? subject : message),
        element('div', { className: 'row' }, ...buttons));
}

/**
 * Makes a list for each setting that has more than one possible value.
 *
 * @param {import('./report.js').Report} report
 * @param {Choose} choose
 */
export function settingFields({ source, columns, groupBy, value }, choose) {
    const names = columns.map(({ name }) => name);
    const numeric = columns.filter(({ type }) => type === 'number').map(({ name }) => name);

    return [
        { param: 'sheet', label: 'Sheet', options: source.sheets, used: source.sheet },
        { param: 'groupBy', label: 'Group by', options: names, used: groupBy },
        { param: 'value', label: 'Add up', options: numeric, used: value },
    ].filter(({ options }) => options.length > 1).map((setting) => selectField(setting, choose));
}

/**
 * @param {{param: string, label: string, options: string[], used: string | null}} setting
 * @param {Choose} choose
 */
function selectField({ param, label, options, used }, choose) {
    const select = element('select', { id: param },
        ...used === null ? [element('option', { value: '' }, 'Nothing')] : [],
        ...options.map((name) => element('option', { value: name }, name)));

    select.value = used ?? '';
    select.addEventListener('change', () => choose(param, select.value));

    return element('div', { className: 'field' },
        element('label', { htmlFor: param }, label), select);
}
