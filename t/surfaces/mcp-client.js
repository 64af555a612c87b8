// Usage: node client.js PACKAGE URL
// Connects one of the official MCP clients and prints the revision that it agreed on. Then each
// line of input, [method, argument], calls that method of the client and prints what it gave.
'use strict';

const readline = require('node:readline');

const IDENTITY = { name: 'nginx-miniapp-tests', version: '1' };

const CONNECT = {
    async sdk(url) {
        const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
        const http = require('@modelcontextprotocol/sdk/client/streamableHttp.js');
        const client = new Client(IDENTITY);
        const transport = new http.StreamableHTTPClientTransport(url);
        await client.connect(transport);
        return [client, transport.protocolVersion];
    },

    async client(url) {
        const { Client, StreamableHTTPClientTransport } = require('@modelcontextprotocol/client');
        const client = new Client(IDENTITY, { versionNegotiation: { mode: 'auto' } });
        await client.connect(new StreamableHTTPClientTransport(url));
        return [client, client.getNegotiatedProtocolVersion()];
    },
};

function print(value) {
    console.log(JSON.stringify(value));
}

async function main(name, url) {
    const [client, revision] = await CONNECT[name](new URL(url));
    const complaints = [];
    client.onerror = (error) => complaints.push(error.message);
    print({ revision });

    for await (const line of readline.createInterface({ input: process.stdin })) {
        const [method, argument] = JSON.parse(line);
        print(await client[method](argument).catch(
            (error) => ({ thrown: { code: error.code, message: error.message } })));
    }
    print({ complaints });
    await client.close();
}

main(...process.argv.slice(2));
