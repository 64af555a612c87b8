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

// Of a long program, only V8 reads the statements that need no rewriting and are not the last.
const LONG = 64 * 1024;
const REWRITTEN = ['import', 'export', 'await'];
const REWRITTEN_IN_SESSION = [...REWRITTEN, 'var', 'let', 'const', 'class', 'function'];

// Stands for an expression of which only the presence matters, so that its tree can be freed.
const SOME_EXPRESSION = { type: 'Expression' };

/** For acorn's lists of declared names, whose search would take quadratic time. */
class Names extends Set {
    /** @param {string} name */
    push(name) {
        this.add(name);
    }

    /** @param {string} name */
    indexOf(name) {
        return this.has(name) ? 0 : -1;
    }
}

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
    /**
     * @param {string} code
     * @param {string[]} rewritten The words that no skipped statement may have.
     */
    constructor(code, rewritten) {
        super(code);

        this.skipTo = code.length > LONG ? require('./tail').findTail(code) : 0;
        this.skipAfter = Math.max(...rewritten.map((word) => code.lastIndexOf(word, this.skipTo)));
        if (code.length > LONG) {
            Object.assign(this.scopeStack[0],
                { var: new Names(), lexical: new Names(), functions: new Names() });
        }

        /** @type {Syntax} */
        this.found = { body: [], hasAwait: false, importUses: [], vars: [], loopHeads: new Map() };
    }

    /**
     * @param {unknown} context
     * @param {boolean} isTopLevel
     * @param {unknown} exports
     */
    parseStatement(context, isTopLevel, exports) {
        const isObject = isTopLevel && this.type === tokTypes.braceL &&
            isFinalObject(this.input, this.start);
        const node = isObject
            ? this.parseExpressionStatement(this.startNode(), this.parseExpression())
            : super.parseStatement(context, isTopLevel, exports);

        // A literal may be a directive, and so may what follows it.
        if (isTopLevel && this.start > this.skipAfter && this.start < this.skipTo &&
            node.expression?.type !== 'Literal') {
            this.pos = this.skipTo;
            this.nextToken();
        }
        return node;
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

        if (type === 'ExpressionStatement' && node.expression.type !== 'Literal') {
            node.expression = SOME_EXPRESSION;
        } else if (type === 'VariableDeclarator') {
            node.init &&= SOME_EXPRESSION;
        } else if (type.startsWith('For')) {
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
 * @param {boolean} isSession
 * @returns {Syntax}
 */
function parse(code, isSession) {
    const parser = new ProgramParser(code, isSession ? REWRITTEN_IN_SESSION : REWRITTEN);
    const { body } = parser.parse();

    return { ...parser.found, body };
}

module.exports = { parse };
