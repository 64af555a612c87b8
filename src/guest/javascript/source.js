// A program's text, and edits to it that move nothing to another line.
'use strict';

const LINE_END = /\r\n|[\n\r\u2028\u2029]/g;

class Source {
    /** @type {{start: number, end: number, text: string}[]} */
    #edits = [];

    /**
     * @param {string} code
     * @param {string} name The file that stack traces name.
     */
    constructor(code, name) {
        this.code = code;
        this.name = name;
    }

    /**
     * Blanks a range, and puts `text`, which must fit in its first line, at its start.
     * @param {number} start
     * @param {number} end
     */
    overwrite(start, end, text = '') {
        const rest = this.code.slice(start + text.length, end).replace(/./g, ' ');

        this.#edits.push({ start, end, text: text + rest });
    }

    /**
     * Texts for one place keep the order in which they were given.
     * @param {number} at
     * @param {string} text
     */
    insert(at, text) {
        this.#edits.push({ start: at, end: at, text });
    }

    /**
     * Ends a statement with a parenthesis and a semicolon.
     * @param {{end: number}} statement
     */
    closeParenthesis({ end }) {
        if (this.code[end - 1] === ';') {
            this.insert(end - 1, ')');
        } else {
            this.insert(end, ');');
        }
    }

    edited() {
        let result = '';
        let done = 0;

        this.#edits.sort((a, b) => a.start - b.start || a.end - b.end);
        for (const { start, end, text } of this.#edits) {
            result += this.code.slice(done, start) + text;
            done = end;
        }
        return result + this.code.slice(done);
    }

    /** @param {number} line From 1, as are columns. */
    lineText(line) {
        return this.code.split(LINE_END, line)[line - 1] ?? '';
    }

    /** @param {number} offset */
    placeOf(offset) {
        const lines = this.code.slice(0, offset).split(LINE_END);

        return { line: lines.length, column: lines[lines.length - 1].length + 1 };
    }

    /**
     * Where a column of the edited text is in the program's own.
     * @param {number} line
     * @param {number} column
     */
    originalColumn(line, column) {
        const lineEnd = new RegExp(LINE_END);

        for (let passed = 1; passed < line; passed++) {
            lineEnd.test(this.code);
        }

        const lineStart = lineEnd.lastIndex;
        let offset = lineStart + column - 1;

        for (const { start, end, text } of this.#edits) {
            if (start === end && start >= lineStart && start < offset) {
                offset = Math.max(start, offset - text.length);
            }
        }
        return offset - lineStart + 1;
    }
}

module.exports = { Source };
