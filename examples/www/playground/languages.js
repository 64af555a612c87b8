// The languages, and the examples of each.

import bash from './examples/bash.js';
import defined from './examples/defined.js';
import javascript from './examples/javascript.js';
import python from './examples/python.js';
import r from './examples/r.js';

/**
 * @typedef {object} Example
 * @property {string} title
 * @property {string} code
 * @property {boolean} [browser] Whether it needs only Python's standard library.
 */

/** @type {Example} */
const BLANK = { title: 'Blank page', code: '', browser: true };

/**
 * @typedef {object} Language
 * @property {string} label
 * @property {number} indent
 * @property {Example[]} examples
 * @property {boolean} [isDefined] In conf/languages.conf: it may be missing, and has no sessions.
 */

/** @type {Record<string, Language>} */
export const LANGUAGES = {
    python: { label: 'Python', indent: 4, examples: [...python, BLANK] },
    javascript: { label: 'JavaScript', indent: 4, examples: [...javascript, BLANK] },
    r: { label: 'R', indent: 2, examples: [...r, BLANK] },
    bash: { label: 'Bash', indent: 4, examples: [...bash, BLANK] },
    ...Object.fromEntries(defined.map(({ name, label, indent, code }) =>
        [name, { label, indent, examples: [{ title: 'Primes', code }, BLANK], isDefined: true }])),
};
