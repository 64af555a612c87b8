// Parses a program, in which the syntax of scripts and that of modules may be mixed.
'use strict';

const { Grammar, tokTypes } = require('./grammar');

/**
 * @typedef {object} Syntax
 * @property {import('acorn').Program['body']} body
 * @property {boolean} hasAwait Whether it awaits outside any function.
 * @property {import('acorn').Node[]} importUses Each `import()` and `import.meta`.
 * @property {import('acorn').VariableDeclaration[]} vars Each `var` outside any function.
 * @property {Map<unknown, string>} loopHeads For what opens a `for (`, the type of that loop.
 */

/**
 * Whether the text from `start` on is one object literal, which a console too takes for a value.
 * @param {string} code
 * @param {number} start
 */
function isFinalObject(code, start) {
    const probe = new Grammar(code, start);

    try {
        probe.nextToken();
        probe.parseExprAtom();
        probe.eat(tokTypes.semi);
        return probe.type === tokTypes.eof;
    } catch {
        return false;
    }
}

/** Notes the nodes of interest as it goes, which spares a walk over the tree. */
class ProgramParser extends Grammar {
    /** @param {string} code */
    constructor(code) {
        super(code);

        /** @type {Syntax} */
        this.found = { body: [], hasAwait: false, importUses: [], vars: [], loopHeads: new Map() };
    }

    /**
     * @param {unknown} context
     * @param {boolean} isTopLevel
     * @param {unknown} exports
     */
    parseStatement(context, isTopLevel, exports) {
        return isTopLevel && this.type === tokTypes.braceL && isFinalObject(this.input, this.start)
            ? this.parseExpressionStatement(this.startNode(), this.parseExpression())
            : super.parseStatement(context, isTopLevel, exports);
    }

    /**
     * @param {any} node
     * @param {string} type
     */
    finishNode(node, type) {
        if (type === 'ImportExpression' || (type === 'MetaProperty' && node.meta.name !== 'new')) {
            this.found.importUses.push(node);
        } else if (type === 'AwaitExpression' || node.await || node.kind === 'await using') {
            this.found.hasAwait ||= this.isOutsideFunctions();
        } else if (node.kind === 'var' && this.isOutsideFunctions()) {
            this.found.vars.push(node);
        }

        if (type.startsWith('For')) {
            this.found.loopHeads.set(node.init ?? node.left, type);
        }
        return super.finishNode(node, type);
    }

    isOutsideFunctions() {
        return this.currentVarScope() === this.scopeStack[0];
    }
}

/**
 * @param {string} code
 * @returns {Syntax}
 */
function parse(code) {
    const parser = new ProgramParser(code);
    const { body } = parser.parse();

    return { ...parser.found, body };
}

module.exports = { parse };
