// Types of miniapp.js that would only add to a page's download as JSDoc.

import type { Artifact } from '../miniapp.js';

/** Only for the target `server`. */
export interface ProgramOptions {
    mode?: 'cell' | 'program' | undefined;
    args?: string[] | undefined;
    /** Each lowers the location's limit. Sizes are in bytes. */
    limits?: { timeMs?: number; cpuMs?: number; memory?: number; output?: number } | undefined;
    cases?: Case[] | undefined;
    compare?: 'lines' | 'tokens' | 'exact' | undefined;
    /** With `tokens`: the absolute or relative error within which numbers match. */
    tolerance?: number | undefined;
    stopOnFailure?: boolean | undefined;
    onCase?: ((result: CaseResult & { index: number }) => void) | undefined;
}

/** A name in /tmp/inputs, or a path in the working directory. */
export type FilePlace = { name: string } | { path: string; executable?: boolean };

export interface Case {
    stdin?: string;
    args?: string[];
    expected?: string;
}

export interface CaseResult {
    verdict: 'accepted' | 'wrong_answer' | 'runtime_error' | 'time_limit' | 'memory_limit'
        | 'output_limit' | 'skipped';
    stdout: string;
    stderr: string;
    /** null if the case was skipped. */
    exitCode: number | null;
    signal?: string;
    truncated?: string[];
    usage: Usage;
}

export type Usage = Record<'wallMs' | 'cpuMs' | 'memoryBytes', number>;

export type Reply = {
    ok: boolean;
    status: 'ok' | 'error' | 'timeout' | 'memory' | 'killed';
    result: any;
    output: string;
    table?: { columns: string[]; rowCount: number; index?: any[] } | undefined;
    stdout: string;
    stderr: string;
    printOutput: string[];
    error?: string | undefined;
    exception?: { name: string; message: string; traceback: string } | undefined;
    exitCode: number;
    signal?: string | undefined;
    limit?: 'time' | 'cpu' | 'memory' | 'output' | undefined;
    toolCallCount: number;
    inputs?: string[] | undefined;
    artifacts?: Artifact[] | undefined;
    omitted?: { name: string; size: number; reason: string }[] | undefined;
    session?: { name: string; fresh: boolean; ended?: true } | undefined;
    compile?: Omit<CaseResult, 'verdict' | 'exitCode'> & { ok: boolean; exitCode: number };
    cases?: CaseResult[];
    /** How many cases were accepted. */
    passed?: number;
    truncated: string[];
    usage: Usage & { queueMs: number };
};
