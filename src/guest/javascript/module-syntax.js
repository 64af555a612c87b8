// Rewrites `import` and `export`, so that a function can hold the program.
'use strict';

/**
 * @typedef {import('acorn').Statement} Statement
 * @typedef {import('./source').Source} Source
 *
 * @typedef {object} Import
 * @property {string} specifier
 * @property {Record<string, unknown>} attributes
 * @property {{local: string, imported: string | null}[]} bindings null is the whole namespace.
 * @property {number} start
 */

/** No longer than the words that they replace. */
const IMPORT_NAME = '$_load';
const META_NAME = '$_meta';

/** @param {import('acorn').Identifier | import('acorn').Literal} node */
function nameOf(node) {
    return node.type === 'Identifier' ? node.name : String(node.value);
}

/** @param {import('acorn').ImportDeclaration['specifiers'][number]} node */
function bindingOf(node) {
    const local = node.local.name;

    if (node.type === 'ImportSpecifier') {
        return { local, imported: nameOf(node.imported) };
    }
    return { local, imported: node.type === 'ImportDefaultSpecifier' ? 'default' : null };
}

/**
 * @param {import('acorn').ModuleDeclaration} node
 * @returns {Import[]}
 */
function importsOf(node) {
    if (!('source' in node) || !node.source) {
        return [];
    }

    const attributes = (node.attributes ?? []).map(({ key, value }) => [nameOf(key), value.value]);
    return [{
        specifier: nameOf(node.source),
        attributes: Object.fromEntries(attributes),
        bindings: node.type === 'ImportDeclaration' ? node.specifiers.map(bindingOf) : [],
        start: node.start,
    }];
}

/**
 * Nothing imports the program, so of an export only its declaration or expression is left.
 * @param {Source} source
 * @param {import('acorn').ModuleDeclaration} node
 * @returns {Statement[]} The declaration, if there is one.
 */
function strip(source, node) {
    const inner = 'declaration' in node && node.declaration;

    if (!inner) {
        source.overwrite(node.start, node.end, ';');
        return [];
    }
    if (inner.type === 'VariableDeclaration' || (inner.type.endsWith('Declaration') &&
                                                 'id' in inner && inner.id)) {
        source.overwrite(node.start, inner.start, ';');
        return [/** @type {Statement} */ (inner)];
    }

    // The expression's own start would leave out a parenthesis around it.
    const head = /^export(?:\s|\/\*[^]*?\*\/|\/\/.*)+default/.exec(source.code.slice(node.start));
    source.overwrite(node.start, node.start + (head?.[0].length ?? 0), '0,(');
    source.closeParenthesis(node);
    return [];
}

/**
 * @param {import('acorn').Program['body'][number]} node
 * @returns {node is import('acorn').ModuleDeclaration}
 */
function isModuleDeclaration(node) {
    return node.type === 'ImportDeclaration' || node.type.startsWith('Export');
}

/**
 * @param {Source} source
 * @param {import('./parser').Syntax} syntax
 */
function rewriteModuleSyntax(source, { body, importUses }) {
    for (const { type, start, end } of importUses) {
        if (type === 'MetaProperty') {
            source.overwrite(start, end, META_NAME);
        } else {
            source.overwrite(start, start + 'import'.length, IMPORT_NAME);
        }
    }

    const declarations = body.filter(isModuleDeclaration);
    return {
        isModule: declarations.length > 0,
        imports: declarations.flatMap(importsOf),
        statements: body.flatMap((node) => isModuleDeclaration(node) ? strip(source, node) : node),
    };
}

module.exports = { IMPORT_NAME, META_NAME, rewriteModuleSyntax };
