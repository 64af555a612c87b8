// For each line of input, runs the code in the way that the line names, and prints the time.

import { createInterface } from 'node:readline';

import { MiniApp } from '../../src/web/miniapp.js';

const [url, code] = process.argv.slice(2);
const user = { 'x-user': 'bench' };
const headers = { ...user, 'content-type': 'application/json', accept: 'application/json' };
const app = new MiniApp(url, { headers: user });

const WAYS = {
    client: () => app.run(code),
    fetch: async () =>
        (await fetch(url, { method: 'POST', headers, body: JSON.stringify({ code }) })).json(),
};

for await (const way of createInterface({ input: process.stdin })) {
    const start = performance.now();
    const reply = await WAYS[way]();
    console.log(JSON.stringify({ seconds: (performance.now() - start) / 1000, reply }));
}
