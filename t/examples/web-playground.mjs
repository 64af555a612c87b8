// The playground, used as a visitor would. The cases share one page.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { before, beforeEach, test } from 'node:test';
import { checkAccessibility, openPage, screenshot } from '../lib/pages.mjs';

const DESKTOP = { width: 1360, height: 860 };
const MARKUP = '<img src=x class=injected>';

let page;

const button = (name) => page.getByRole('button', { name, exact: true });
const choose = (name) => page.getByRole('radio', { name, exact: true }).check();
const pick = (title) => page.selectOption('#example', title);
const text = (selector) => page.locator(selector).textContent();
const texts = (selector) => page.locator(selector).allTextContents();
const see = (selector, hasText) => page.locator(selector, { hasText }).waitFor();
const editor = () => page.locator('.cm-content');
const code = async () => (await texts('.cm-line')).join('\n');
const result = () => text('[aria-label=Result]');
const error = () => text('[aria-label=Error]');
const noMarkup = async () => assert.equal(await page.locator('.injected').count(), 0);

async function type(source) {
    await editor().press('Control+a');
    await page.keyboard.insertText(source);
}

// Runs what is in the editor, or else this source, and returns the status line.
async function run(source) {
    if (source) {
        await type(source);
    }
    await page.keyboard.press('Control+Enter');
    return ended();
}

async function ended() {
    await page.waitForFunction(() => document.getElementById('stop').disabled);
    return text('#status');
}

async function saved(name) {
    const [download] = await Promise.all(
        [page.waitForEvent('download'), page.getByRole('link', { name }).click()]);
    return readFile(await download.path(), 'utf8');
}

async function drop(name, content) {
    await editor().evaluate((target, file) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([file.content], file.name));
        target.dispatchEvent(new DragEvent('drop',
            { dataTransfer, bubbles: true, composed: true, cancelable: true }));
    }, { name, content });
}

async function saveSandbox(name, packages) {
    await page.fill('#sandbox-name', name);
    await page.fill('#sandbox-packages', packages);
    await button('Save').click();
}

async function checkBothSchemes(name) {
    for (const colorScheme of ['dark', 'light']) {
        await page.emulateMedia({ colorScheme });
        await checkAccessibility(page);
        await screenshot(page, `${name}-${colorScheme}`);
    }
}

// What an example must show, by the start of its title.
const SHOWS = {
    Table: () => see('#reply tr', /Harbour.*\d{5}/),
    Chart: () => page.locator('#reply img').evaluate((image) => image.decode()),
    Files: async () => assert.match(await text('#reply .downloads'), /\.(zip|gz)|files\.csv/),
    Tools: () => see('#reply tr', 'Plan the trip'),
    Live: async () => assert.ok((await text('#log')).split('\n').length > 5),
};

async function runExample(title) {
    await pick(title);
    assert.match(await run(), /^Done in [\d.]+ m?s/, `${title}: ${await text('#reply')}`);
    assert.deepEqual(await texts('#log .stderr'), [], title);
    await SHOWS[title.match(/\w+/)[0]]();
}

async function exampleTitles() {
    return (await texts('#example option')).filter((title) => !title.startsWith('Blank'));
}

before(async () => {
    page = await openPage('/',
        { viewport: DESKTOP, permissions: ['clipboard-read', 'clipboard-write'] });
    await see('#files li', 'rides.csv');
});

beforeEach(async () => {
    await choose('Server');
    await choose('Python');
    await pick('Blank page');
});

test('the first example gives a table and a chart, in light, dark and on a phone', async () => {
    await screenshot(page, 'playground-empty');
    await pick('Table and chart');
    await button('Run').click();
    assert.match(await ended(), /^Done in .* on the server$/);
    assert.deepEqual(await texts('#reply th'), ['station', 'rides', 'minutes', 'average']);
    await SHOWS.Chart();
    assert.match(await saved('result.csv'), /^station,rides,minutes,average\r\nMarket,/);
    await checkBothSchemes('playground');

    await page.setViewportSize({ width: 360, height: 740 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    await screenshot(page, 'playground-phone');
    await page.setViewportSize(DESKTOP);
    assert.ok(!page.requests.some((request) => request.url().includes('/pyodide/')));
});

for (const language of ['Python', 'JavaScript', 'R', 'Bash']) {
    test(`every example in ${language} works`, async () => {
        await choose(language);
        const titles = await exampleTitles();
        assert.ok(titles.length >= 5);
        for (const title of titles) {
            await runExample(title);
        }
    });
}

test('each defined language has an example, which runs without a session', async () => {
    await page.check('#keep');
    for (const language of
        ['C', 'C++', 'Java', 'Go', 'Rust', 'TypeScript', 'PHP', 'Ruby', 'Perl', 'Lua']) {
        await choose(language);
        assert.match(await run(), /^Done in .* on the server$/, await text('#reply'));
        assert.equal(await text('#log'), '2 3 5 7 11 13 17 19 23 29 31 37 41 43 47\n', language);
    }
    assert.match(await text('#target-hint'), /fresh jail/);
    await page.uncheck('#keep');
});

test('a language that the server lacks is not offered, even if it was the last', async () => {
    const other = await openPage('/');
    const radio = (name) => other.getByRole('radio', { name, exact: true });
    await radio('Lua').check();
    await other.route('**/exec', async (route) => {
        const json = await (await route.fetch()).json();
        json.languages = json.languages.filter(({ name }) => name !== 'lua');
        await route.fulfill({ json });
    });
    await other.reload();
    await radio('Perl').waitFor();
    assert.deepEqual([await radio('Lua').count(), await radio('Python').isChecked()], [0, true]);
});

test('the browser shows its progress, and runs the examples that it offers', async () => {
    await choose('Browser');
    await type('import sys; sys.platform');
    await Promise.all([page.locator('#progress').waitFor(), button('Run').click()]);
    assert.match(await ended(), /in the browser · new session$/);
    assert.equal(await result(), 'emscripten');
    assert.ok(await page.isHidden('#progress'));

    const refused = [];
    for (const title of await exampleTitles()) {
        await pick(title);
        if ((await text('#target-hint')).includes('needs the server')) {
            refused.push(title);
        } else {
            await runExample(title);
        }
    }
    assert.deepEqual(refused, ['Table and chart', 'Tools']);
});

test('another language is not sent to the server while the browser is chosen', async () => {
    await choose('Browser');
    await choose('R');
    assert.match(await text('#target-hint'), /Only Python/);
    assert.equal(await run(), 'Could not run');
    assert.match(await error(), /Python/);
});

for (const target of ['Server', 'Browser']) {
    test(`${target}: output is live, a run stops, and the session lasts until reset`, async () => {
        await choose(target);
        await page.check('#keep');
        await type('kept = 41\nprint("looping")\nwhile True: pass');
        await button('Run').click();
        await see('#log', 'looping');
        await button('Stop').click();
        assert.equal(await ended(), 'Stopped');
        assert.equal(await text('#log'), 'looping\n');

        assert.match(await run('kept + 1'), /same session$/);
        assert.equal(await result(), '42');

        await button('Reset session').click();
        await see('#session-status', 'starts afresh');
        assert.match(await run(), /^Failed after .* new session$/);
        assert.match(await error(), /NameError/);
        await page.uncheck('#keep');
    });
}

test('files are dropped or chosen, come back as downloads, and can be removed', async () => {
    const source = 'open("both.txt", "w").write('
        + '"".join(open(f"/tmp/inputs/{n}.txt").read() for n in "ab"))';
    await type(source);
    await drop('a.txt', 'été ');
    await page.setInputFiles('#picker',
        { name: 'b.txt', mimeType: 'text/plain', buffer: Buffer.from('hiver') });
    await run();
    assert.equal(await saved('both.txt'), 'été hiver');
    assert.equal(await code(), source);

    await button('Remove a.txt').click();
    await button('Remove b.txt').click();
    await run();
    assert.match(await error(), /FileNotFoundError/);
});

test('markup stays text in output, cells, file names, results and errors', async () => {
    await drop(MARKUP, '');
    await run(`import sys; m = "${MARKUP}"\n`
        + 'print(m); print(m, file=sys.stderr); open(m, "w").close(); [{m: m}]');
    for (const place of ['#log .stdout', '#log .stderr', '#reply th', '#reply td',
        '#reply a >> nth=0', '#files code >> nth=0']) {
        assert.equal((await text(place)).trim(), MARKUP, place);
    }
    await noMarkup();
    await button(`Remove ${MARKUP}`).click();

    await run(`"${MARKUP}"`);
    assert.equal(await result(), MARKUP);
    await run(`raise ValueError("${MARKUP}")`);
    assert.ok((await error()).includes(`ValueError: ${MARKUP}`));
    await noMarkup();
});

test('huge output and tables are drawn in part, and saved whole', async () => {
    await run('for n in range(100_000): print(n)\n[{"n": n} for n in range(50_000)]');
    const log = await text('#log');
    assert.ok(log.length < 21_000);
    assert.match(log, /^Earlier output is not shown[^]*\n99999\n$/);
    assert.equal(await text('#reply caption'), '200 of 50,000 rows, 1 column');
    assert.equal(await page.locator('#reply tbody tr').count(), 200);
    assert.equal((await saved('stdout.txt')).split('\n').length, 100_001);
    assert.equal((await saved('result.csv')).split('\n').length, 50_002);

    await run('print("x" * 2_000_000)\n[{n: "y" * 1000 for n in range(500)}]');
    assert.equal(await text('#reply caption'), '1 row, 30 of 500 columns');
    assert.ok((await text('#reply td >> nth=0')).length < 210);
    assert.match(await text('#reply .warning'), /stdout/);
});

test('tool calls are shown, and a tool can be withheld', async () => {
    await run('tools.call("server_time", {})');
    assert.equal(await text('#log'), 'Tool server_time answered\n');
    await page.getByLabel('server_time').uncheck();
    await run();
    assert.match(await error(), /Tool not allowed: server_time/);
    await page.getByLabel('server_time').check();
});

test('the curl command gives what the page does, also with a large file', async () => {
    await type(String.raw`import os, sys
[params, sys.stdin.read(), os.path.getsize("/tmp/inputs/it's"), "'$HOME' \\ %s !! é"]`);
    await page.fill('#params', '{"n": ');
    await run();
    assert.match(await error(), /^The parameters are not JSON/);
    await page.fill('#params', '{"n": "`id`"}');
    await page.fill('#stdin', 'a\nb');

    for (const size of [3, 200_000]) {
        await drop("it's", 'x'.repeat(size));
        await run();
        await button('Copy as curl').click();
        await see('#target-hint', 'Copied');
        const input = await page.evaluate(() => navigator.clipboard.readText());
        const env = { PATH: process.env.PATH };
        const reply = JSON.parse(spawnSync('sh', { input, env, encoding: 'utf8' }).stdout);
        assert.deepEqual(reply.result, [{ n: '`id`' }, 'a\nb', size, "'$HOME' \\ %s !! é"]);
        assert.equal(await result(), reply.output);
    }
    await button("Remove it's").click();
    await page.fill('#params', '');
    await page.fill('#stdin', '');
});

test('a sandbox is added, mended, used, set aside and deleted', async () => {
    await button('Add a sandbox').click();
    await saveSandbox(MARKUP, `tiny\n${MARKUP}`);
    await see('#sandbox-error', `Line 2, "${MARKUP}"`);
    await checkAccessibility(page);
    await screenshot(page, 'playground-dialog');

    await saveSandbox(MARKUP, 'absent');
    await see('#sandboxes .badge', /pending|building/);
    await see('#sandboxes .badge', 'failed');
    await page.getByText('Build log').click();
    assert.match(await text('#sandboxes pre'), /absent/);
    assert.equal(await run('import tiny; tiny.version'), 'Could not run');
    await noMarkup();
    await checkBothSchemes('playground-failed');

    await button(`Edit ${MARKUP}`).click();
    assert.equal(await page.inputValue('#sandbox-packages'), 'absent');
    await saveSandbox('etl', 'tiny==1.0.0');
    await see('#sandboxes .badge', 'ready');
    assert.match(await text('#target-hint'), /with the sandbox "etl"/);
    await page.check('#keep');
    await run();
    assert.equal(await result(), '1.0.0');

    await page.getByLabel('Use etl').uncheck();
    await run();
    assert.match(await error(), /ModuleNotFoundError/);
    await page.uncheck('#keep');

    await page.getByLabel('Use etl').check();
    page.once('dialog', (dialog) => dialog.accept());
    await button('Delete etl').click();
    await page.locator('#sandboxes li').waitFor({ state: 'detached' });
    assert.match(await run('1'), /^Done/);
});

test('the keyboard runs the code, and leaves the editor both ways', async () => {
    await type('6 * 7');
    await page.keyboard.press('Meta+Enter');
    await ended();
    assert.equal(await result(), '42');
    await run();

    for (const [key, id] of [['Tab', 'run'], ['Shift+Tab', 'example']]) {
        await editor().press(key);
        assert.equal(await page.evaluate(() => document.activeElement.id), id);
    }
    assert.equal(await code(), '6 * 7');
});

test('edits outlast another example, another language, Restore and a reload', async () => {
    await pick('Tools');
    const original = await code();
    await type('"mine"');
    await pick('Live output');
    await choose('Bash');
    await type('echo mine');
    await choose('Python');
    await pick({ label: 'Tools (edited)' });
    assert.equal(await code(), '"mine"');

    await button('Restore').click();
    assert.equal(await code(), original);
    await page.keyboard.press('Control+z');
    assert.equal(await code(), '"mine"');

    await page.reload();
    assert.equal(await code(), '"mine"');
    await choose('Bash');
    assert.equal(await code(), 'echo mine');
});
