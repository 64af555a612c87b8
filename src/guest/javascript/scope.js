// The names that a session keeps from call to call.
//
// They are properties of the global object, so that a function from one call sees what a later one
// declares. Two kinds are local variables of each call instead, which an accessor mirrors:
// functions, and names such as `process` that would otherwise replace a global for all modules.
'use strict';

const { rewriteDeclarations } = require('./declarations');

const { defineProperty, getOwnPropertyDescriptor, hasOwn } = Object;

const OPEN = { configurable: true, enumerable: true };
const PER_CALL = ['params', 'tools', 'ToolError'];
const BUILT_IN = new Set([
    ...Object.getOwnPropertyNames(globalThis).filter((name) => !PER_CALL.includes(name)),
    ...['exports', 'require', 'module', '__filename', '__dirname'],
]);

function refuseAssignment() {
    throw new TypeError('Assignment to constant variable.');
}

class Scope {
    /** @type {Record<string, unknown>} */
    shadows = Object.create(null);

    /** @type {Map<string, ((value: unknown) => void)[]>} The setters of each name's variables. */
    #mirrors = new Map();

    /** @type {Map<string, PropertyDescriptor | undefined>} What each uninitialised name was. */
    #pending = new Map();

    /** @type {Map<string, import('./declarations').Kind>} */
    #declared = new Map();

    /**
     * Rewrites a call, and returns the code that goes around and at the start of its function.
     * @param {import('./source').Source} source
     * @param {import('./declarations').TopLevel} topLevel
     */
    adopt(source, topLevel) {
        this.#declared = rewriteDeclarations(source, topLevel);

        const names = [...this.#declared.keys()];
        const shadows = [...Object.keys(this.shadows), ...names.filter((n) => BUILT_IN.has(n))];
        const functions = names.filter((name) => this.#declared.get(name) === 'function');
        const mirrors = [...new Set([...shadows, ...functions])]
            .map((name) => `$_scope.mirror("${name}", () => ${name}, ($_) => ${name} = $_);`);

        return {
            outer: `var {${shadows}} = $_scope.shadows;`,
            inner: `$_scope.open(); ${mirrors.join(' ')}`,
        };
    }

    /** Called as the code begins, so that a call that does not compile changes nothing. */
    open() {
        for (const [name, kind] of this.#declared) {
            if (kind === 'function' || BUILT_IN.has(name)) {
                continue;
            }

            const before = getOwnPropertyDescriptor(globalThis, name);
            if (kind === 'var') {
                this.#initialise(name, Reflect.get(globalThis, name), false);
            } else {
                this.#awaitValue(name, before, kind === 'const');
            }
        }
    }

    /** A declaration that the call did not get through leaves its name as it was. */
    close() {
        for (const [name, before] of this.#pending) {
            if (before) {
                defineProperty(globalThis, name, before);
            } else {
                Reflect.deleteProperty(globalThis, name);
            }
        }
        this.#pending.clear();

        for (const [name, value] of Object.entries(this.shadows)) {
            if (value === undefined) {
                delete this.shadows[name];
            }
        }
    }

    /**
     * @param {string} name
     * @param {() => unknown} get
     * @param {(value: unknown) => void} set
     */
    mirror(name, get, set) {
        const home = BUILT_IN.has(name) ? this.shadows : globalThis;
        const isCarriedOver = hasOwn(this.shadows, name) && !this.#declared.has(name);

        // Such a name gets a variable in every call, and their setters would pile up.
        const earlier = this.#mirrors.get(name) ?? [];
        this.#mirrors.set(name, [...isCarriedOver ? earlier.slice(0, 1) : earlier, set]);
        this.#spread(name, get());
        defineProperty(home, name, { ...OPEN, get, set: (value) => this.#spread(name, value) });
    }

    /**
     * @param {string} name
     * @param {unknown} value
     */
    #spread(name, value) {
        this.#mirrors.get(name)?.forEach((set) => set(value));
    }

    /**
     * Until its first assignment, a name has its earlier value, if it had one.
     * @param {string} name
     * @param {PropertyDescriptor | undefined} before
     * @param {boolean} isConstant
     */
    #awaitValue(name, before, isConstant) {
        this.#pending.set(name, before);
        defineProperty(globalThis, name, {
            ...OPEN,
            get() {
                if (!before) {
                    throw new ReferenceError(`Cannot access '${name}' before initialization`);
                }
                return before.get ? before.get() : before.value;
            },
            set: (value) => this.#initialise(name, value, isConstant),
        });
    }

    /**
     * @param {string} name
     * @param {unknown} value
     * @param {boolean} isConstant
     */
    #initialise(name, value, isConstant) {
        this.#pending.delete(name);
        this.#spread(name, value);
        if (isConstant) {
            defineProperty(globalThis, name, { ...OPEN, get: () => value, set: refuseAssignment });
        } else if (this.#mirrors.has(name)) {
            this.mirror(name, () => value, (next) => (value = next));
        } else {
            defineProperty(globalThis, name, { ...OPEN, value, writable: true });
        }
    }
}

module.exports = { Scope };
