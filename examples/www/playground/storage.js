// What outlives a reload. Where the browser refuses to store it, it lasts as long as the page.

const PREFIX = 'playground/';

/** @type {Map<string, string | null>} */
const unsaved = new Map();

/**
 * @param {string} key
 * @returns {string | null}
 */
export function recall(key) {
    try {
        return unsaved.has(key) ? unsaved.get(key) ?? null : localStorage.getItem(PREFIX + key);
    } catch {
        return null;
    }
}

/**
 * @param {string} key
 * @param {string | null} value null forgets it.
 */
export function remember(key, value) {
    try {
        if (value === null) {
            localStorage.removeItem(PREFIX + key);
        } else {
            localStorage.setItem(PREFIX + key, value);
        }

        unsaved.delete(key);
    } catch {
        unsaved.set(key, value);
    }
}
