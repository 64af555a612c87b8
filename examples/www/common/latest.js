// For a page that runs a stored script again whenever its input changes.

/**
 * Makes a function that starts a task and aborts the one before. Only the newest task's outcome is
 * shown, in whatever order they end.
 *
 * @template Value
 * @param {(signal: AbortSignal) => Promise<Value>} task
 * @param {(value: Value) => void} show
 * @param {(message: string) => void} showFailure
 * @returns {() => Promise<void>}
 */
export function latestOnly(task, show, showFailure) {
    let current = new AbortController();

    return async () => {
        current.abort();
        current = new AbortController();

        const { signal } = current;

        try {
            const value = await task(signal);

            signal.throwIfAborted();
            show(value);
        } catch (error) {
            if (!signal.aborted) {
                showFailure(error instanceof Error ? error.message : String(error));
            }
        }
    };
}

/**
 * @param {{ok: boolean, result?: unknown, error?: string}} reply
 * @returns {unknown} The result, if the script ended well.
 */
export function resultOf(reply) {
    if (!reply.ok) {
        throw new Error(reply.error);
    }

    return reply.result;
}
