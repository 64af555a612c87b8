// What the playground needs of CodeMirror. auto/demo.mk bundles it as /vendor/codemirror.js.

import { javascript } from '@codemirror/lang-javascript';
import { python } from '@codemirror/lang-python';
import { StreamLanguage } from '@codemirror/language';
import { r } from '@codemirror/legacy-modes/mode/r';
import { shell } from '@codemirror/legacy-modes/mode/shell';

export { isolateHistory } from '@codemirror/commands';
export { HighlightStyle, indentUnit, syntaxHighlighting } from '@codemirror/language';
export { EditorState } from '@codemirror/state';
export { EditorView, keymap } from '@codemirror/view';
export { tags } from '@lezer/highlight';
export { basicSetup } from 'codemirror';

/** @type {Record<string, import('@codemirror/state').Extension>} */
export const grammars = {
    python: python(),
    javascript: javascript(),
    r: StreamLanguage.define(r),
    bash: StreamLanguage.define(shell),
};
