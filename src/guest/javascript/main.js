// The JavaScript runner: a spare, and then one run or a session. Its arguments are the preloads.
'use strict';

if (parseInt(process.versions.node, 10) < 18) {
    console.error(`Node.js 18 or later is needed, and this is ${process.version}.`);
    process.exit(1);
}

require('./isolate');
const frames = require('./frames');
const { applyEnvironment, CHANNEL, receiveJob } = require('./job');
const modules = require('./modules');
const { runOnce } = require('./once');

/** @param {string[]} preloads */
async function serve(preloads) {
    const hasTime = 'MINIAPP_REHEARSE' in process.env;
    delete process.env.MINIAPP_REHEARSE;
    delete process.env.NODE_OPTIONS;

    // Node queues what a full pipe does not take, and an exit or a kill would lose that.
    for (const stream of [process.stdout, process.stderr]) {
        /** @type {any} */ (stream)._handle.setBlocking(true);
    }

    modules.becomeMain();
    for (const name of preloads) {
        await modules.preload(name);
    }
    if (hasTime) {
        require('./rehearsal').rehearse();
    }

    const description = {
        version: process.versions.node,
        packages: modules.listPackages(),
        modules: modules.loadedPackages(preloads),
    };
    frames.write(CHANNEL, frames.pack(frames.READY, JSON.stringify(description)));

    const job = receiveJob(CHANNEL);
    applyEnvironment(job);
    if (job.session) {
        require('./session').runSession(job);
    } else {
        runOnce(job);
    }
}

serve(process.argv.slice(2)).catch((error) => {
    console.error(String(error));
    process.exit(1);
});
