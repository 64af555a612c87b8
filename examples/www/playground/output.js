// The output panel, from the start of a run to its end.

import { byId, element } from '/common/view.js';
import { duration, messageOf } from './format.js';
import { clearLog, drawLog, isLogShortened, log, logTool } from './log.js';
import { errorBlock, renderReply } from './reply.js';

/** @type {Record<string, string>} */
const ENDINGS = {
    ok: 'Done in',
    error: 'Failed after',
    timeout: 'Timed out after',
    memory: 'Out of memory after',
    killed: 'Killed after',
};

const panel = byId('output', HTMLElement);
const status = byId('status', HTMLElement);
const progress = byId('progress', HTMLProgressElement);
const parts = byId('reply', HTMLElement);

/**
 * Empties the panel, and returns the callbacks with which a run fills it.
 *
 * @returns {import('/miniapp.js').RunOptions}
 */
export function showStart() {
    clearLog();
    parts.replaceChildren();
    setStatus('Running…');

    return {
        onStdout: (text) => log('stdout', text),
        onStderr: (text) => log('stderr', text),
        onTool: logTool,
        onProgress: showProgress,
    };
}

/**
 * @param {import('/miniapp.js').Reply} reply
 * @param {string} target
 */
export async function showReply(reply, target) {
    const rendered = await renderReply(reply, isLogShortened());
    const where = target === 'browser' ? 'in the browser' : 'on the server';
    const session = reply.session && (reply.session.fresh ? ' · new session' : ' · same session');

    if (rendered.length === 0 && !reply.stdout && !reply.stderr) {
        rendered.push(element('p', { className: 'muted' }, 'The program gave no output.'));
    }

    parts.replaceChildren(...rendered);
    end(`${ENDINGS[reply.status]} ${duration(reply.usage.wallMs)} ${where}${session ?? ''}`,
        !reply.ok);
}

export function showStopped() {
    end('Stopped', false);
}

/** @param {unknown} error */
export function showFailure(error) {
    parts.replaceChildren(errorBlock(messageOf(error)));
    end('Could not run', true);
}

/** @param {{stage: string, loaded?: number, total?: number, message: string}} step */
function showProgress({ stage, loaded = 0, total, message }) {
    progress.hidden = stage === 'ready';
    setStatus(progress.hidden ? 'Running…' : message);

    if (total) {
        progress.value = loaded / total;
    } else {
        progress.removeAttribute('value');
    }
}

/**
 * @param {string} text
 * @param {boolean} failed
 */
function end(text, failed) {
    drawLog();
    progress.hidden = true;
    setStatus(text, failed);

    // On a phone the panel is below the editor, and may be out of sight.
    if (panel.getBoundingClientRect().top > innerHeight - 120) {
        status.scrollIntoView({ block: 'center' });
    }
}

/** @param {string} text */
function setStatus(text, failed = false) {
    status.textContent = text;
    status.classList.toggle('failed', failed);
}
