// Builds the reply to a call in the page, as src/helper/run/run.c and result.c do on the server.

/**
 * @typedef {import('./browser.js').Listeners} Listeners
 * @typedef {import('./interpreter.js').Ending} Ending
 * @typedef {import('./request.js').Call} Call
 * @typedef {'stdout' | 'stderr'} Stream
 */

const KILLED = 137;
const LOST = '\n\nThe session has ended, and its next call starts fresh.';

// Output is passed on in batches, so that a loop that prints leaves the page time to draw.
const BATCH_MS = 16;

/** What a call has written. */
export class Transcript {
    text = { stdout: '', stderr: '' };
    isCut = { stdout: false, stderr: false };

    #listeners;
    #unsent = { stdout: '', stderr: '' };

    /** @type {ReturnType<typeof setTimeout> | undefined} */
    #timer;

    /** @param {Listeners} listeners */
    constructor(listeners) {
        this.#listeners = listeners;
    }

    /**
     * @param {Stream} stream
     * @param {string} text
     */
    add(stream, text, isCut = false) {
        this.text[stream] += text;
        this.#unsent[stream] += text;
        this.isCut[stream] ||= isCut;
        this.#timer ??= setTimeout(() => this.#send(), BATCH_MS);
    }

    finish() {
        this.#send();
        return this;
    }

    /**
     * Calls a listener, unless the caller has left. Its mistake must not spoil the session.
     * @param {() => void} listener
     */
    tell(listener) {
        try {
            if (!this.#listeners.signal?.aborted) {
                listener();
            }
        } catch (error) {
            reportError(error);
        }
    }

    #send() {
        const { stdout, stderr } = this.#unsent;
        clearTimeout(this.#timer);
        this.#timer = undefined;
        this.#unsent = { stdout: '', stderr: '' };
        this.tell(() => stdout && this.#listeners.onStdout?.(stdout));
        this.tell(() => stderr && this.#listeners.onStderr?.(stderr));
    }
}

/**
 * @param {Call} call
 * @param {Ending} ending
 * @param {Transcript} transcript
 * @param {{fresh: boolean, wallMs: number, queueMs: number}} facts
 */
export function buildReply(call, ending, { text, isCut }, { fresh, wallMs, queueMs }) {
    const { status, error, exitCode } = judge(ending, call.timeoutMs);
    const cut = { ...isCut, result: ending.isCut, artifacts: ending.areArtifactsCut };
    return {
        ok: status === 'ok',
        status,
        result: ending.result ?? null,
        output: ending.output ?? '',
        ...(ending.table && { table: ending.table }),
        ...text,
        printOutput: linesOf(text.stdout),
        ...(error && { error: ending.isLost ? error + LOST : error }),
        exitCode,
        toolCallCount: 0,
        ...(call.inputs.length > 0 && { inputs: call.inputs }),
        artifacts: ending.artifacts ?? [],
        truncated: Object.entries(cut).filter(([, is]) => is).map(([name]) => name),
        session: { name: call.session, fresh },
        usage: {
            wallMs: rounded(wallMs),
            cpuMs: rounded(ending.cpuMs ?? wallMs),
            queueMs: rounded(queueMs),
            memoryBytes: ending.memoryBytes ?? 0,
        },
    };
}

/**
 * @param {Ending} ending
 * @param {number} limitMs
 */
function judge({ isLate, failure, crash, exitCode }, limitMs) {
    if (isLate) {
        const limit = limitMs % 1000 ? `${limitMs}ms` : `${limitMs / 1000}s`;
        const error = `The run exceeded its time limit of ${limit}.`;
        return { status: 'timeout', error, exitCode: exitCode ?? KILLED };
    }
    if (exitCode === undefined) {
        const error = crash ? `The interpreter crashed: ${crash}` : 'The run was killed.';
        return { status: 'killed', error, exitCode: KILLED };
    }
    if (failure?.kind === 'memory') {
        const error = `The run exceeded the memory that the browser gives.\n\n${failure.traceback}`;
        return { status: 'memory', error, exitCode };
    }
    if (exitCode !== 0) {
        const cause = failure?.traceback ?? `The program exited with code ${exitCode}.`;
        const error = `Python ${failure?.kind ?? 'runtime'} error.\n\n${cause}`;
        return { status: 'error', error, exitCode };
    }
    return { status: 'ok', exitCode };
}

/** @param {string} text */
function linesOf(text) {
    const lines = text === '' ? [] : text.replace(/\n$/, '').split('\n');

    // Only ASCII's white space, as on the server. The look-behind keeps the search linear.
    return lines.map((line) => line.replace(/(?<![ \t-\r])[ \t-\r]+$/, ''));
}

/** @param {number} ms */
function rounded(ms) {
    return Math.round(ms * 1000) / 1000;
}
