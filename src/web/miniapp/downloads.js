// The worker's downloads, counted in bytes.

const realFetch = globalThis.fetch.bind(globalThis);

const REPORT_MS = 50;

/** Downloads whose progress is reported as one. */
export class Downloads {
    #report;
    #loaded = 0;
    #total = 0;
    #unsized = 0;
    #reportedAt = -Infinity;

    /** @param {(loaded: number, total: number) => void} report  `total` is 0 while not known. */
    constructor(report) {
        this.#report = report;
    }

    /**
     * @param {string | URL} url
     * @param {RequestInit} [options]
     */
    async get(url, options) {
        this.#unsized++;
        try {
            const response = await realFetch(url, options);
            if (!response.ok) {
                throw new Error(`HTTP status ${response.status}`);
            }
            return await this.#read(response);
        } catch (cause) {
            const { message } = /** @type {Error} */ (cause);
            throw new Error(`${url} could not be loaded (${message}).`, { cause });
        }
    }

    /** @param {Response} response */
    async #read({ headers, body }) {
        // The length of a compressed body says nothing about what is read from it.
        const size = headers.has('Content-Encoding') ? 0 : Number(headers.get('Content-Length'));
        this.#total += size;
        this.#unsized -= size ? 1 : 0;

        const counter = new TransformStream({
            transform: (chunk, controller) => {
                this.#advance(chunk.length);
                controller.enqueue(chunk);
            },
        });
        const bytes = new Uint8Array(await new Response(body?.pipeThrough(counter)).arrayBuffer());
        this.#total += bytes.length - size;
        this.#unsized -= size ? 0 : 1;
        this.#reportedAt = -Infinity;
        this.#advance(0);
        return bytes;
    }

    /** @param {number} count */
    #advance(count) {
        this.#loaded += count;
        if (performance.now() - this.#reportedAt >= REPORT_MS) {
            this.#reportedAt = performance.now();
            this.#report(this.#loaded, this.#unsized ? 0 : this.#total);
        }
    }
}

/**
 * Pyodide has no hook for its downloads, so `get` stands in for fetch() during `action`.
 * @template T
 * @param {(url: string, options?: RequestInit) => Promise<BodyInit>} get
 * @param {() => Promise<T>} action
 */
export async function withFetch(get, action) {
    globalThis.fetch = async (url, options) => {
        const headers = String(url).endsWith('.wasm') ? { 'Content-Type': 'application/wasm' } : {};
        return new Response(await get(String(url), options), /** @type {any} */ ({ headers }));
    };
    try {
        return await action();
    } finally {
        globalThis.fetch = realFetch;
    }
}
