// For `make lint`, which runs eslint from the top folder.
'use strict';

const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
    js.configs.recommended,
    {
        languageOptions: { ecmaVersion: 2022, globals: globals.node },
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
    { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs' } },
];
