// The devices behind the standard streams, in the worker.

import { OUTPUT_BYTES } from './limits.js';

export class Input {
    #rest = new Uint8Array();

    /** @param {string} text */
    fill(text) {
        this.#rest = new TextEncoder().encode(text);
    }

    /** @param {Uint8Array} buffer */
    read(buffer) {
        const part = this.#rest.subarray(0, buffer.length);
        buffer.set(part);
        this.#rest = this.#rest.subarray(part.length);
        return part.length;
    }
}

/** Sends each write to the page at once, since the worker may be ended at any moment. */
export class Output {
    #stream;
    #room = OUTPUT_BYTES;
    #decoder = new TextDecoder('utf-8', { ignoreBOM: true });

    /** @param {'stdout' | 'stderr'} stream */
    constructor(stream) {
        this.#stream = stream;
    }

    /** @param {Uint8Array} bytes */
    write(bytes) {
        if (this.#room >= 0) {
            const text = this.#decoder.decode(bytes.subarray(0, this.#room), { stream: true });
            this.#room -= bytes.length;
            postMessage({ stream: this.#stream, text, isCut: this.#room < 0 });
        }
        return bytes.length;
    }

    /** Ends a call. Half a character is sent as U+FFFD, unless the limit took its other half. */
    end() {
        const text = this.#decoder.decode();
        if (text && this.#room >= 0) {
            postMessage({ stream: this.#stream, text });
        }
        this.#room = OUTPUT_BYTES;
    }
}
