// The dialog that adds or edits a sandbox. A refusal leaves it open, with what was typed.

import { MiniAppError } from '/miniapp.js';
import { byId } from '/common/view.js';
import { messageOf } from './format.js';

/** @typedef {{name: string, language: string, dependencies: string[]}} Fields */

const dialog = byId('sandbox-dialog', HTMLDialogElement);
const name = byId('sandbox-name', HTMLInputElement);
const language = byId('sandbox-language', HTMLSelectElement);
const packages = byId('sandbox-packages', HTMLTextAreaElement);
const refusal = byId('sandbox-error', HTMLElement);
const form = byId('sandbox-form', HTMLFormElement);

/**
 * @param {string} title
 * @param {Fields} fields
 * @param {(fields: Fields) => Promise<void>} save
 */
export function openSandboxForm(title, fields, save) {
    let saving = false;

    byId('sandbox-title', HTMLElement).textContent = title;
    name.value = fields.name;
    language.value = fields.language;
    packages.value = fields.dependencies.join('\n');
    refusal.textContent = '';

    form.onsubmit = async (event) => {
        event.preventDefault();

        if (!saving) {
            saving = true;
            await submit(save);
            saving = false;
        }
    };

    dialog.showModal();
}

/** @param {(fields: Fields) => Promise<void>} save */
async function submit(save) {
    try {
        await save({ name: name.value, language: language.value, dependencies: [packages.value] });
        dialog.close();
    } catch (error) {
        const issues = error instanceof MiniAppError && error.issues || [];

        refusal.textContent = issues.map(({ line, value, reason }) =>
            `Line ${line}, "${value}": ${reason}`).join('\n') || messageOf(error);
    }
}

byId('sandbox-cancel', HTMLButtonElement).addEventListener('click', () => dialog.close());
