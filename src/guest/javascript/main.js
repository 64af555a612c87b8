// Starts the JavaScript runner. Its arguments are the preloads.
'use strict';

if (parseInt(process.versions.node, 10) < 18) {
    console.error(`Node.js 18 or later is needed, and this is ${process.version}.`);
    process.exit(1);
}

const { serve } = require('./code-cache').load('./runner');

serve(process.argv.slice(2)).catch((/** @type {unknown} */ error) => {
    console.error(String(error));
    process.exit(1);
});
