// Reads from npm's output why a build failed.
'use strict';

/** @typedef {{code: string, message: string, isTransient: boolean}} Failure */

const ERROR_LINE = /^npm (?:error|ERR!) (.*)/gm;
const FETCH_LINE = /^npm http fetch GET (?:(\d+) |\S+ attempt \d+ failed with E?(\w+))/gm;
const TIMEOUT = /^(?:E408|E504|FETCH_ERROR|ERR_SOCKET_TIMEOUT|E\w*TIME(?:D)?OUT)$/;
const OUTAGE = /^(?:E5\d\d|ECONN\w+|EPIPE|EINVALIDRESPONSE|EINTEGRITY)$/;

/**
 * @param {string} code
 * @param {string} message
 * @returns {Failure}
 */
function failure(code, message, isTransient = false) {
    return { code, message, isTransient };
}

/** @param {string} code One of npm's. */
function passingFault(code) {
    if (code === 'E429') {
        return failure('rate_limited',
            'The registry is limiting requests; save the sandbox again in a few minutes.');
    }
    if (TIMEOUT.test(code)) {
        return failure('build_timeout',
            'The registry stopped answering; save the sandbox again to retry.');
    }
    if (OUTAGE.test(code)) {
        return failure('install_failed', 'The registry could not be reached, or is out of order; ' +
            'save the sandbox again to retry.', true);
    }
    return null;
}

/**
 * @param {string} code
 * @param {string} report npm's last words.
 */
function lastingFault(code, report) {
    const quote = (/** @type {RegExp} */ pattern) => {
        const text = pattern.exec(report)?.[1];
        return text ? `"${text.slice(0, 200)}"` : 'one of the packages';
    };

    switch (code) {
    case 'E404':
        return failure('package_not_found',
            `The registry does not have ${quote(/'(@?[^@'\n]+)@[^'\n]*'/)}.`);
    case 'ETARGET':
    case 'ENOVERSIONS':
        return failure('version_not_found',
            `The registry has no version that matches ${quote(/ for (.+?)\.?$/m)}.`);
    case 'ERESOLVE':
        return failure('resolution_conflict', 'No set of versions satisfies every requirement: ' +
            `${quote(/^peer\w* (.+)/m).replace(/(?<=.)"(?=.)/g, '')} cannot be met.`);
    case 'EBADPLATFORM':
        return failure('install_failed', `${quote(/platform for (\S+):/)} is for another system.`);
    case 'E401':
    case 'E403':
        return failure('install_failed', `A download was refused with status ${code.slice(1)}; ` +
            'the server\'s settings for the registry may lack credentials or a host.');
    case 'ENOSPC':
        return failure('install_failed', 'The packages are too large.');
    default:
        return failure('install_failed', (/^command failed/m.test(report)
            ? `The install script of ${quote(/^path .*node_modules\/(.+)/m)} failed`
            : 'npm could not install the packages') + '; the log says why.');
    }
}

/**
 * @param {string} log
 * @param {boolean} hasFailed
 * @returns {Failure | null}
 */
function findFailure(log, hasFailed) {
    const report = [...log.matchAll(ERROR_LINE)].map(([, line]) => line).join('\n');
    const code = /^code (\S+)/m.exec(report)?.[1] ?? '';

    if (hasFailed) {
        return passingFault(code) ?? lastingFault(code, report);
    }

    // npm leaves out an optional package that it cannot fetch, and such a build must not be kept.
    return [...log.matchAll(FETCH_LINE)]
        .map(([, status, cause]) => passingFault(`E${status ?? cause}`))
        .find(Boolean) ?? null;
}

module.exports = { failure, findFailure };
