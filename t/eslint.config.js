// For `make lint`, which runs eslint from the top folder.
'use strict';

const js = require('@eslint/js');
const globals = require('globals');

const PAGES = ['src/web/**/*.js', 'examples/**/*.js'];
const MODULES = [...PAGES, 't/**/*.mjs'];

module.exports = [
    js.configs.recommended,
    {
        languageOptions: { ecmaVersion: 2022 },
        rules: {
            curly: 'error',
            eqeqeq: 'error',
            'max-len': ['error', { code: 100 }],
            'no-var': 'error',
            'prefer-const': 'error',
            quotes: ['error', 'single', { avoidEscape: true }],
            semi: 'error',
            strict: 'error',
        },
    },
    { files: ['**/*.js'], ignores: MODULES, languageOptions: { sourceType: 'commonjs' } },
    { ignores: PAGES, languageOptions: { globals: globals.node } },
    { files: MODULES, languageOptions: { globals: { ...globals.browser, ...globals.worker } } },
];
