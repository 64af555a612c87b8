// The request that the page's controls describe.

import { byId } from '/common/view.js';
import { currentInputs } from './inputs.js';
import { LANGUAGES } from './languages.js';
import { currentProgram } from './program.js';
import { chosenSandbox } from './sandboxes.js';
import { allowedTools } from './tools.js';

// The demo has one user, so each tab needs sessions of its own.
const TAB = `page-${crypto.randomUUID().slice(0, 8)}`;

const keep = byId('keep', HTMLInputElement);

/** @returns {'server' | 'browser'} */
export function currentTarget() {
    return document.querySelector('[name=target][value=browser]:checked') ? 'browser' : 'server';
}

/**
 * A session stays with its sandbox, so each sandbox has its own.
 *
 * @param {string} target
 */
export function sessionName(target) {
    const sandbox = target === 'server' && chosenSandbox(currentProgram().language);

    return sandbox ? `${TAB}-${sandbox.id}` : TAB;
}

/** @param {string} language */
function isKept(language) {
    return keep.checked && !LANGUAGES[language].isDefined;
}

/** @param {string} target */
export function buildRequest(target) {
    const { language, code } = currentProgram();
    const shared = { language, code, ...currentInputs() };

    return target === 'browser' ? { ...shared, session: sessionName(target) } : {
        ...shared,
        session: isKept(language) ? sessionName(target) : undefined,
        sandbox: chosenSandbox(language)?.id,
        tools: allowedTools(),
    };
}

/** Says where and how the next run takes place. */
export function describeRequest() {
    const { language, example } = currentProgram();
    const sandbox = chosenSandbox(language);

    if (currentTarget() === 'server') {
        return (isKept(language) ? 'Runs share a jail on the server' : 'Each run gets a fresh jail')
            + (sandbox ? `, with the sandbox "${sandbox.name}".` : '.');
    }

    if (language !== 'python') {
        return `Only Python runs in the browser. Choose Server for ${LANGUAGES[language].label}.`;
    }

    return example.browser
        ? 'Code and files stay in this page, and variables last between runs.'
        : 'This example needs the server. The browser has only the standard library.';
}
