// Acorn, with the syntax that is newer than Debian's copy of it, 8.8. V8 compiles the program
// afterwards, so this need not refuse all that is wrong.
'use strict';

const { Parser, tokTypes } = require('./code-cache').load('./acorn');

const OPTIONS = {
    // What a newer acorn knows beyond this is left off, so that every build parses alike.
    ecmaVersion: 2022,
    allowAwaitOutsideFunction: true,
    allowHashBang: true,
    allowImportExportEverywhere: true,
    allowReturnOutsideFunction: true,
};

const GAP = String.raw`(?:[^\S\r\n]|/\*(?:[^*\r\n]|\*(?!/))*\*/)+`;
const USING = new RegExp(String.raw`(?:await${GAP})?using${GAP}` +
    String.raw`(?!(?:in|instanceof|of(?!\s*=))(?![\w$]))(?!\s)[\w$\\\x80-\uffff]`, 'y');
const BRACE = /(?:\s|\/\*(?:[^*]|\*(?!\/))*\*\/|\/\/.*[\r\n])*\{/y;

class Grammar extends Parser {
    /** @param {string} code */
    constructor(code, start = 0) {
        super(OPTIONS, code, start);
    }

    /**
     * @param {RegExp} pattern A sticky one.
     * @param {number} offset
     */
    hasAt(pattern, offset) {
        pattern.lastIndex = offset;
        return pattern.test(this.input);
    }

    validateRegExpFlags() {}

    validateRegExpPattern() {}

    /** A letter that V8 knows stands in as one of the same length that acorn knows. */
    fullCharCodeAtPos() {
        const code = super.fullCharCodeAtPos();

        if (code > 0xff && /\p{ID_Continue}/u.test(String.fromCodePoint(code))) {
            return code > 0xffff ? 0x10000 : 0x100;
        }
        return code;
    }

    /**
     * Or `list.with(0, 1) / 2` would be read as a `with` statement and a regular expression.
     * @param {boolean} [isName] Whether a keyword is taken for a name here.
     */
    next(isName) {
        if (isName && this.type !== tokTypes._new) {
            this.type = tokTypes.name;
        }
        super.next(isName);
    }

    /**
     * `using` and `await using` go where `let` does.
     * @param {unknown} context
     */
    isLet(context) {
        return super.isLet(context) ||
            ((this.value === 'using' || this.value === 'await') && this.hasAt(USING, this.start));
    }

    /**
     * @param {any} node
     * @param {boolean} isFor
     * @param {string} kind
     */
    parseVar(node, isFor, kind) {
        if (this.input.startsWith('await', node.start)) {
            this.next();
            return super.parseVar(node, isFor, 'await using');
        }
        return super.parseVar(node, isFor, this.input[node.start] === 'u' ? 'using' : kind);
    }

    /** @param {any} node */
    parseDynamicImport(node) {
        this.next();
        [node.source] = this.parseExprList(tokTypes.parenR, true);
        return node.source ? this.finishNode(node, 'ImportExpression') : this.unexpected();
    }

    /** Import attributes stand before the semicolon. Node 18 and 20 also take `assert` for them. */
    semicolon() {
        const isKeyword = this.type === tokTypes._with ||
            (this.isContextual('assert') && !this.canInsertSemicolon());

        if (isKeyword && this.declaration?.source && this.hasAt(BRACE, this.end)) {
            this.next();
            this.declaration.attributes = this.parseObj(false).properties;
        }
        super.semicolon();
    }

    /** @param {unknown} node */
    parseImport(node) {
        return super.parseImport(this.declaration = /** @type {any} */ (node));
    }

    /**
     * @param {unknown} node
     * @param {unknown} exports
     */
    parseExport(node, exports) {
        return super.parseExport(this.declaration = /** @type {any} */ (node), exports);
    }
}

module.exports = { Grammar, tokTypes };
