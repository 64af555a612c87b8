import assert from 'node:assert/strict';
import { File } from 'node:buffer';
import { createHash } from 'node:crypto';
import { test } from 'node:test';

import { MiniApp, MiniAppError, Sandboxes } from '../../../src/web/miniapp.js';
import { openPage, url } from '../../lib/pages.mjs';

const EXEC = '/mini-apps/demo/exec';
const headers = { 'X-User': 'ada' };
const at = (path, options) => new MiniApp(url + path, { headers, ...options });
const app = at(EXEC);

const HEX_OF_INPUTS = `import os
{name: open('/tmp/inputs/' + name, 'rb').read().hex()
 for name in os.listdir('/tmp/inputs') if name != 'prices.csv'}`;
const ENDLESS = 'import time\nmark = 7\nprint("up", flush=True)\ntime.sleep(25)\nmark = 8';

const bytesOf = async (artifact) => Buffer.from(await (await artifact.blob()).arrayBuffer());
const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');

function refused(promise, status, errorCode, message = /./) {
    return assert.rejects(promise, { constructor: MiniAppError, status, errorCode, message });
}

// An app whose answers are the server's, cut into the pieces that `edit` makes of their text.
function edited(edit) {
    return at(EXEC, {
        async fetch(...request) {
            const response = await fetch(...request);
            const pieces = edit(await response.text());
            return new Response(new ReadableStream({
                pull(stream) {
                    const piece = pieces.shift();
                    if (piece instanceof Error) {
                        stream.error(piece);
                    } else {
                        piece ? stream.enqueue(Buffer.from(piece)) : stream.close();
                    }
                },
            }), response);
        },
    });
}

test('discovery, a run, a failure and a stored script', async () => {
    assert.deepEqual((await app.describe()).samples, ['/tmp/inputs/prices.csv']);
    const reply = await app.run('[{"n": params + int(input())}]',
        { params: 40, stdin: '2', format: 'csv' });
    assert.equal(reply.output, 'n\r\n42\r\n');
    const failed = await app.run('exit 3', { language: 'bash' });
    assert.deepEqual([failed.ok, failed.exitCode], [false, 3]);
    assert.equal((await app.runScript('double.py', { params: 21 })).result, 42);
});

test('the facts of a reply arrive, in a stream too', async () => {
    for (const options of [{}, { onStdout() {} }]) {
        const run = (code, more) => app.run(code, { ...options, ...more });
        const failed = await run('open("/tmp/beside", "w").write("ab")\n{}["k"]');
        assert.deepEqual([failed.exception.name, failed.omitted[0].size], ['KeyError', 2]);
        assert.equal((await run('while True: pass', { timeoutMs: 50 })).limit, 'time');
        const crashed = await run('import os; os.abort()', { session: 'facts' });
        assert.deepEqual([crashed.signal, crashed.session.ended], ['SIGABRT', true]);
    }
});

test('every form of file arrives byte for byte', async () => {
    const text = '\ufeffé\r\n\0😀';
    const bytes = new TextEncoder().encode(text);
    const padded = Uint8Array.from([9, ...bytes, 9]);
    const files = [
        new File([bytes], 'file.txt', { type: 'text/plain' }),
        { name: 'string', content: text },
        { name: 'blob', content: new Blob([bytes]) },
        { name: 'buffer', content: bytes.buffer },
        { name: 'view', content: new DataView(padded.buffer, 1, bytes.length) },
        { name: 'base64', content: Buffer.from(bytes).toString('base64'), encoding: 'base64' },
        { name: 'url', dataUrl: `data:,${encodeURIComponent(text)}` },
    ];
    const others = [new File([Uint8Array.of(0xe9)], 'latin1.csv'), new File([], 'empty')];
    const { result } = await app.run(HEX_OF_INPUTS, { files: new Set([...files, ...others]) });
    assert.deepEqual(result, {
        ...Object.fromEntries(files.map(({ name }) => [name, Buffer.from(bytes).toString('hex')])),
        'latin1.csv': 'e9',
        empty: '',
    });
});

test('a program gets arguments, limits and a tree of files', async () => {
    const files = [
        { path: 'lib/n.py', content: new File(['N = 4'], 'other.py') },
        { path: 'bin/two', content: Buffer.from('#!/bin/sh\necho 2'), executable: true },
        { path: 'note', content: '!' },
    ];
    const code = 'import os, sys, lib.n\n'
        + 'print(lib.n.N, sys.argv[1], open("note").read(), flush=True)\nos.system("bin/two")';
    const { stdout } = await app.run(code, { mode: 'program', args: ['a b'], files });
    assert.equal(stdout, '4 a b !\n2\n');
    const loud = await app.run('while True: print(1)', { mode: 'program', limits: { output: 99 } });
    assert.deepEqual([loud.status, loud.limit], ['killed', 'output']);
    assert.match((await app.agentTool({ files })).note, /Input files: lib\/n\.py, bin\/two/);
});

test('cases are judged, and a listener gets each', async () => {
    const seen = [];
    const { cases, passed } = await app.run('print(1 / int(input()))', {
        cases: ['3', '4', '3'].map((stdin) => ({ stdin, expected: '0.333' })),
        compare: 'tokens',
        tolerance: 0.01,
        stopOnFailure: true,
        onCase: (each) => seen.push(each),
    });
    assert.deepEqual([passed, ...cases.map(({ verdict }) => verdict)],
        [1, 'accepted', 'wrong_answer', 'skipped']);
    assert.deepEqual(seen.slice(0, 2), [{ ...cases[0], index: 0 }, { ...cases[1], index: 1 }]);
});

test('a big file goes there and back', async () => {
    const content = Buffer.alloc(3_000_001, Uint8Array.from({ length: 257 }, (_, i) => i));
    const { artifacts } = await app.run('cp /tmp/inputs/big copy',
        { language: 'bash', files: [{ name: 'big', content }], onStdout() {} });
    assert.equal(digest(await bytesOf(artifacts[0])), digest(content));
});

test('artifacts are Blobs and inputs, inline or saved', async () => {
    for (const [path, member] of [[EXEC, 'content'], ['/saving/exec', 'url']]) {
        const { artifacts } = await at(path).run('open("é #1.csv", "wb").write(b"\\xff\\n")');
        assert.ok(artifacts[0][member]);
        assert.ok(!Object.keys(artifacts[0]).includes('blob'));
        assert.equal((await artifacts[0].blob()).type, 'text/csv');
        assert.deepEqual([...await bytesOf(artifacts[0])], [255, 10]);
        const files = JSON.parse(JSON.stringify(artifacts));
        assert.deepEqual((await app.run(HEX_OF_INPUTS, { files })).result, { 'é #1.csv': 'ff0a' });
    }
});

test('a saved artifact that is gone, or on another host behind a login', async () => {
    const give = (path) => app.run('1', { files: [{ name: 'a.csv', url: path }] });
    await refused(give('/artifacts/a.csv'), 404, 'unexpected_response', /a\.csv answered 404/);
    // Only a request without the app's headers is sent to the login page.
    await refused(give(`${url.replace('127.0.0.1', 'localhost')}/artifacts/a.csv`),
        200, 'unexpected_response', /login page/);
});

test('a session has defaults, keeps state and ends', async () => {
    const session = app.session('kept', { params: 40 });
    assert.equal((await session.run('n = params', { params: undefined })).session.fresh, true);
    assert.equal((await session.run('n + params', { params: 2 })).result, 42);
    assert.equal((await session.runScript('double.py')).result, 80);
    assert.deepEqual([await session.end(), await session.end()], [true, false]);
    await refused(app.endSession('a b'), 400, 'invalid_session');
});

test('events are read however they are split, with any line end', async () => {
    const code = 'import sys, time\nprint("é😀", flush=True)\ntime.sleep(0.08)\n'
        + 'print("no", file=sys.stderr)\njson_parse(text="42")["value"]';
    const byteByByte = (end) => edited((text) => {
        assert.match(text, /^: heartbeat$/m);
        return [...Buffer.from(text.replaceAll('\n', end))].map((byte) => [byte]);
    });
    for (const client of [app, ...['\n', '\r\n', '\r'].map(byteByByte)]) {
        const seen = { stdout: '', stderr: '', tools: [] };
        const { result } = await client.run(code, {
            onStdout: (text) => seen.stdout += text,
            onStderr: (text) => seen.stderr += text,
            onTool: (call) => seen.tools.push(call),
        });
        assert.deepEqual({ ...seen, result }, {
            stdout: 'é😀\n', stderr: 'no\n', tools: [{ name: 'json_parse', ok: true }], result: 42,
        });
    }
});

test('an answer that ends early or badly is an error', async () => {
    const stream = (edit) => edited(edit).run('print(1)', { onStdout() {} });
    const broken = (text) => [text.slice(0, -9), new Error('reset')];
    await refused(stream((text) => [text.slice(0, -9)]), 200, 'network_error', /without a result/);
    await refused(stream(broken), 200, 'network_error', /without a result/);
    await refused(edited(broken).run('1'), 200, 'network_error', /broke off \(reset\)/);
    await refused(stream((text) => [text.replace(/(?<=result\ndata: ).*/,
        '{"ok":false,"errorCode":"run_lost","error":"Lost."}')]), 502, 'run_lost', /^Lost\.$/);
});

test('an abort, or a listener that throws, cancels the run on the server', async () => {
    const reason = new Error('enough');
    const stop = new AbortController();
    const session = app.session('stopped');
    for (const options of [
        { signal: stop.signal, onStdout: () => stop.abort(reason) },
        { onStdout() { throw reason; } },
    ]) {
        await assert.rejects(session.run(ENDLESS, options), (error) => error === reason);
        assert.equal((await session.run('globals().pop("mark")')).result, 7);
    }
    await assert.rejects(session.run('mark = 9', { signal: stop.signal }), (e) => e === reason);
    assert.equal((await session.run('"mark" in globals()')).result, false);
    await assert.rejects(app.run(ENDLESS, { signal: AbortSignal.timeout(30) }),
        { name: 'TimeoutError' });
});

test('a refusal has its status and code, streamed or not', async () => {
    await refused(app.run('1', { stdin: 1 }), 400, 'invalid_field', /stdin/);
    await refused(app.runScript('no.py', { onStdout() {} }), 404, 'script_not_found');
    await refused(at(EXEC, { headers: {} }).describe(), 401, 'unauthenticated');
});

test('another answer than the module\'s is explained', async () => {
    for (const [path, status, message] of [
        ['/login', 200, /200 OK \(text\/html\).*login page/],
        ['/redirect', 200, /redirected.*login\.html.*login page/],
        ['/moved', 200, /redirected/],
        ['/proxy', 502, /502 Bad Gateway.*down/],
        ['/private', 401, /401 Unauthorized.*log in/],
        ['/small', 413, /413.*too large/],
    ]) {
        for (const options of [{}, { onStdout() {} }]) {
            await refused(at(path).run('1'.repeat(200), options), status, 'unexpected_response',
                message);
        }
    }
    await refused(at('/nothing').endSession('a'), 405, 'unexpected_response', /Check the URL/);
    await refused(at('/hang-up').run('1'), 0, 'network_error', /Could not reach .*hang-up/);
});

test('a mistake in a call is named', async () => {
    for (const [call, message] of [
        [() => at(EXEC, { header: {} }), /Unknown option "header"/],
        [() => new MiniApp(EXEC), /must be absolute/],
        [() => new MiniApp(), /URL is needed/],
        [() => app.run('1', { timeout: 5 }), /Unknown option "timeout".*timeoutMs/],
        [() => app.run('1', 'bash'), /must be an object/],
        [() => app.run('1', { target: 'Browser' }), /not "Browser"/],
        [() => app.run('1', { target: 'browser' }), /needs a browser/],
        [() => app.run('1', { onStdout: 'log' }), /"onStdout" must be a function/],
        [() => app.run('1', { packages: ['numpy'] }), /use "sandbox"/],
        [() => app.run('1', { files: new File([], 'a') }), /must be a list/],
        [() => app.run('1', { files: [new Blob([])] }), /must be a list/],
        [() => app.session(), /needs a name/],
        [() => new Sandboxes(url).get(), /id is needed/],
    ]) {
        await refused(async () => call(), 0, 'invalid_option', message);
    }
    await refused(app.run('1', { files: [{ name: 'a', content: 1 }] }), 400, 'invalid_file', /"a"/);
});

test('a sandbox is made, built, used, changed and removed', async () => {
    const sandboxes = new Sandboxes(`${url}/sandboxes`, { headers });
    const { id } = await sandboxes.create({ name: 'a', language: 'js', dependencies: [] });
    assert.equal((await sandboxes.built(id)).buildStatus, null);
    await assert.rejects(sandboxes.update(id, { dependencies: ['../x'] }),
        (error) => error.errorCode === 'invalid_dependencies' && error.issues[0].line === 1);
    await sandboxes.update(id, { language: 'python', dependencies: 'tiny==1.0.0' });

    const stop = new AbortController();
    await assert.rejects(sandboxes.built(id, { signal: stop.signal, onStatus: () => stop.abort() }),
        { name: 'AbortError' });
    const seen = [];
    const built = await sandboxes.built(id, { onStatus: (now) => seen.push(now.buildStatus) });
    assert.match(seen.join(' '), /^(pending )?(building )?ready$/);
    assert.equal((await app.run('import tiny; tiny.version', { sandbox: id })).result, '1.0.0');
    assert.deepEqual(await sandboxes.list(), { sandboxes: [built], entitled: true });
    await sandboxes.remove(id);
    await refused(sandboxes.get(id), 404, 'sandbox_not_found');
});

test('a spent budget says when to try again', async () => {
    const sandboxes = new Sandboxes(`${url}/sandboxes/`, { headers: { 'X-User': 'eager' } });
    const errors = await Promise.all(Array.from({ length: 22 },
        () => sandboxes.remove('none').catch((error) => error)));
    assert.ok(errors.find(({ status }) => status === 429).retryAfter > 0);
});

test('the agent\'s tool runs code, and its note follows the files', async () => {
    const files = [{ name: 'dir/fixed.txt', content: 'abc' }];
    const tool = await app.agentTool({ session: 'agent', files });
    assert.deepEqual(tool.inputSchema.properties.language.enum, ['python', 'bash']);
    assert.match(tool.note, /on the server[^]*json_parse\(text[^]*persist/);
    assert.match(tool.note, /: \/tmp\/inputs\/fixed.txt, \/tmp\/inputs\/prices.csv\.$/m);

    const session = app.session('agent');
    await session.run('1', { files: [{ name: 'later.txt', content: '' }] });
    await session.run('true', { language: 'sh' });
    assert.match(tool.note, /later.txt \(in python\)/);
    assert.doesNotMatch(tool.note, /in bash/);

    const reply = await tool.handler({ code: 'cp /tmp/inputs/fixed.txt .', language: 'bash' });
    assert.equal(String(await bytesOf(reply.artifacts[0])), 'abc');
    assert.doesNotMatch(JSON.stringify(reply), /YWJj/);
    assert.equal((await tool.handler({ code: ' ' })).errorCode, 'code_required');
    await session.end();
    assert.doesNotMatch(tool.note, /later/);
    assert.match((await app.agentTool({ tools: [] })).note, /tools are unavailable[^]*afresh/);
});

test('the agent cannot leave the browser', async () => {
    const { note, handler } = await app.agentTool({ target: 'browser', packages: ['numpy'] });
    assert.match(note, /user's browser[^]*numpy[^]*Server tools.*unavailable[^]*prices\.csv/);
    assert.match((await handler({ code: '1', target: 'server' })).error, /argument "target"/);
    assert.match((await handler({ code: '1', language: 'bash' })).error, /Only python/);
});

test('a page needs only miniapp.js, and may give a relative URL', async () => {
    const page = await openPage('/mini-apps/demo/page.html', { extraHTTPHeaders: headers });
    const seen = await page.evaluate(async () => {
        const { MiniApp } = await import('/miniapp.js');
        const picked = new DataTransfer();
        picked.items.add(new window.File(['é'], 'a.txt'));
        let printed = '';
        await new MiniApp('exec').run('print(open("/tmp/inputs/a.txt").read())',
            { files: picked.files, onStdout: (text) => printed += text });
        const { artifacts } = await new MiniApp('/saving/exec').run('open("b", "w").write("b")');
        const missing = await new MiniApp('exec').run('1', { target: 'browser' }).catch(String);
        return { printed, saved: await (await artifacts[0].blob()).text(), missing };
    });
    assert.deepEqual([seen.printed, seen.saved], ['é\n', 'b']);
    assert.match(seen.missing, /Could not load miniapp\/browser\.js/);
});

test('the browser target gets samples, every form of file, and listeners', async () => {
    const page = await openPage('/mini-apps/demo/page.html', { extraHTTPHeaders: headers });
    const seen = await page.evaluate(async (hexOfInputs) => {
        const { MiniApp } = await import('/web/miniapp.js');
        const app = new MiniApp('exec', { target: 'browser', samplesUrl: '/samples' });
        const { result } = await app.run(hexOfInputs, {
            files: [
                { name: 'text', content: 'é' },
                { name: 'base64', content: '-_\n8', encoding: 'base64' },
                { name: 'escaped', dataUrl: 'data:text/plain,é%ff' },
                { name: 'encoded', dataUrl: 'data:;base64,/w==' },
            ],
        });
        const tool = await app.agentTool();
        const sample = await tool.handler({ code: 'open("/tmp/inputs/prices.csv").read()' });
        const note = tool.note;
        const errors = await Promise.all([
            app.run('1', { files: [{ name: 'bad', dataUrl: 'data:;base64,!' }] }),
            app.run('print(1)\nwhile True: pass',
                { timeoutMs: 5000, onStdout() { throw new Error('Own'); } }),
        ].map((run) => run.catch(({ message }) => message)));
        app.close();
        return { result, sample: sample.result, errors, notes: [note, tool.note] };
    }, HEX_OF_INPUTS);
    assert.deepEqual(seen.result,
        { text: 'c3a9', base64: 'fbff', escaped: 'c3a9ff', encoded: 'ff' });
    assert.equal(seen.sample, 'item,price\ntea,3\n');
    assert.match(seen.errors.join(), /^The file "bad" .*,Own$/);
    assert.deepEqual(seen.notes.map((note) => note.includes('/tmp/inputs/escaped')), [true, false]);
});
