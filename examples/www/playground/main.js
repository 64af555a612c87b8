// The playground's buttons: run, stop, reset the session, and copy as curl.

import { MiniApp } from '/miniapp.js';
import { byId } from '/common/view.js';
import { curlCommand } from './curl.js';
import { messageOf } from './format.js';
import { showSamples } from './inputs.js';
import { showFailure, showReply, showStart, showStopped } from './output.js';
import { showLanguages } from './program.js';
import { buildRequest, currentTarget, describeRequest, sessionName } from './request.js';
import { showTools } from './tools.js';

const EXEC_URL = new URL('/mini-apps/playground/exec', location.href).href;

const app = new MiniApp(EXEC_URL);
const runButton = byId('run', HTMLButtonElement);
const stopButton = byId('stop', HTMLButtonElement);
const hint = byId('target-hint', HTMLElement);
const sessionStatus = byId('session-status', HTMLElement);

/** @type {AbortController | null} */
let running = null;

async function run() {
    if (running) {
        return;
    }

    const controller = new AbortController();
    const { signal } = controller;
    const target = currentTarget();
    const callbacks = showStart();

    setRunning(controller);

    try {
        const { code, ...fields } = buildRequest(target);
        const reply = await app.run(code,
            { ...fields, ...callbacks, format: 'csv', target, signal });

        await showReply(reply, target);
    } catch (error) {
        if (signal.aborted) {
            showStopped();
        } else {
            showFailure(error);
        }
    } finally {
        setRunning(null);
    }
}

/** @param {AbortController | null} controller */
function setRunning(controller) {
    running = controller;
    sessionStatus.textContent = '';
    showHint();

    // A button that is disabled loses the keyboard's focus.
    if (document.activeElement === stopButton) {
        runButton.focus();
    }

    runButton.ariaDisabled = String(running !== null);
    stopButton.disabled = running === null;
}

async function resetSession() {
    const target = currentTarget();

    running?.abort();

    try {
        const ended = await app.endSession(sessionName(target), { target });

        sessionStatus.textContent = ended ? 'The next run starts afresh.' : 'Nothing was kept.';
    } catch (error) {
        sessionStatus.textContent = messageOf(error);
    }
}

async function copyAsCurl() {
    try {
        await navigator.clipboard.writeText(await curlCommand(EXEC_URL, buildRequest('server')));
        hint.textContent = 'Copied. The command runs this code on the server.';
    } catch (error) {
        hint.textContent = `Not copied. ${messageOf(error)}`;
    }
}

function showHint() {
    hint.textContent = describeRequest();
}

async function discover() {
    try {
        const { languages, tools, samples } = await app.describe();

        showLanguages(languages.map(({ name }) => name));
        showHint();
        showTools(tools);
        showSamples(samples);
    } catch (error) {
        byId('trouble', HTMLElement).textContent = messageOf(error);
    }
}

runButton.addEventListener('click', run);
stopButton.addEventListener('click', () => running?.abort());
byId('reset', HTMLButtonElement).addEventListener('click', resetSession);
byId('curl', HTMLButtonElement).addEventListener('click', copyAsCurl);
document.addEventListener('change', showHint);

document.addEventListener('keydown', (event) => {
    const inDialog = document.querySelector('dialog[open]');

    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey) && !inDialog) {
        event.preventDefault();
        run();
    }
});

showHint();
discover();
