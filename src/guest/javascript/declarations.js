// Rewrites the declarations of a session's call as assignments to names that outlive it.
'use strict';

/**
 * @typedef {import('./source').Source} Source
 * @typedef {'const' | 'let' | 'var' | 'function'} Kind
 *
 * @typedef {object} TopLevel
 * @property {import('acorn').Statement[]} statements
 * @property {string[]} imported
 * @property {import('./parser').Syntax} syntax
 */

/**
 * @param {import('acorn').Pattern | import('acorn').AssignmentProperty | null} node
 * @returns {string[]}
 */
function namesIn(node) {
    switch (node?.type) {
    case 'Identifier':
        return [node.name];
    case 'ObjectPattern':
        return node.properties.flatMap(namesIn);
    case 'ArrayPattern':
        return node.elements.flatMap(namesIn);
    case 'Property':
        return namesIn(node.value);
    case 'AssignmentPattern':
        return namesIn(node.left);
    case 'RestElement':
        return namesIn(node.argument);
    default:
        return [];
    }
}

/**
 * `const {a} = b` becomes `0,(   {a} = b)`, which cannot run on from a line that lacks a semicolon.
 * @param {Source} source
 * @param {import('acorn').VariableDeclaration} node
 * @param {string | undefined} loop The type of the loop that it opens.
 */
function assignVariables(source, node, loop) {
    const keywordEnd = node.start + node.kind.length;

    if (loop === 'ForInStatement' || loop === 'ForOfStatement') {
        source.overwrite(node.start, keywordEnd);
        return;
    }

    source.overwrite(node.start, keywordEnd, '0,(');
    for (const { init, end } of node.declarations) {
        if (!init && node.kind === 'let') {
            source.insert(end, '=void 0');
        }
    }

    if (loop) {
        source.insert(node.end, ')');
    } else {
        source.closeParenthesis(node);
    }
}

/**
 * Functions are left as they are, to be hoisted.
 * @param {Source} source
 * @param {TopLevel} topLevel
 * @returns {Map<string, Kind>} The names that the call declares.
 */
function rewriteDeclarations(source, { statements, imported, syntax }) {
    /** @type {Map<string, Kind>} */
    const declared = new Map(imported.map((name) => [name, 'const']));

    for (const node of new Set([...syntax.vars, ...statements])) {
        if (node.type === 'FunctionDeclaration') {
            declared.set(node.id.name, 'function');
        } else if (node.type === 'ClassDeclaration') {
            declared.set(node.id.name, 'let');
            source.insert(node.start, `${node.id.name}=`);
            source.insert(node.end, ';');
        } else if (node.type === 'VariableDeclaration' && !node.kind.endsWith('using')) {
            for (const name of node.declarations.flatMap(({ id }) => namesIn(id))) {
                declared.set(name, /** @type {Kind} */ (node.kind));
            }
            assignVariables(source, node, syntax.loopHeads.get(node));
        }
    }
    return declared;
}

module.exports = { rewriteDeclarations };
