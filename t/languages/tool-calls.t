#!/usr/bin/perl

# The same tool calls from every language, one at a time and concurrently.

use v5.30;
use warnings;

use Test::Miniapp;

my $orders = to_json([ map { { id => $_, region => $_ % 4 ? 'north' : 'south' } } 1 .. 40_000 ]);
my $server = start_server(
    files  => { 'orders.json' => $orders },
    config => <<~'END',
        miniapp_define_tool echo   /echo;
        miniapp_define_tool teapot /teapot;
        miniapp_define_tool orders /orders.json;
        location = /echo        { internal; return 200 '{"n": $miniapp_arg_n}'; }
        location = /teapot      { internal; return 418 stout; }
        location = /orders.json { internal; root @ROOT@; }
        END
    location => <<~'END',
        miniapp_languages python javascript r bash;
        miniapp_tools exec read json_parse echo teapot orders;
        miniapp_limit time=20s;
        END
);

# Each program makes the calls of `params`, and gives each one's answer or error message.
my %in_turn = (
    python => <<~'END',
        def attempt(name, args):
            try:
                return tools.call(name, args)
            except ToolError as error:
                return str(error)
        [attempt(**call) for call in params]
        END
    javascript => <<~'END',
        Promise.all(params.map(({ name, args }) => tools.call(name, args).catch((e) => e.message)))
        END
    r => <<~'END',
        lapply(params, function(x) tryCatch(tools$call(x$name, x$args), ToolError = conditionMessage))
        END
    bash => <<~'END',
        jq -r '.[] | "\(.name) \(.args)"' <<<"$PARAMS" | while read -r name args; do
            tool call "$name" "$args" 2>/tmp/error || jq -R 'ltrimstr("tool: ")' /tmp/error
        done | jq -s .
        END
);
my @calls = (
    { name => 'echo',       args => { n    => 7 } },
    { name => 'json_parse', args => { text => qq{{"a": [1.5, null], "b": "\x{e9}"}} } },
    { name => 'read',       args => { path => 7 } },
    { name => 'teapot',     args => { n    => 1 } },
    { name => 'read_json',  args => { path => '/a' } },
);
for my $language (sort keys %in_turn) {
    has_fields(
        $server->run($in_turn{$language}, language => $language, params => \@calls),
        {
            'result.0'       => { n => 7 },
            'result.1.value' => { a => [ 1.5, undef ], b => "\x{e9}" },
            'result.2'       => qr/\bpath\b.*string/,
            'result.3'       => qr/418.*stout/,
            'result.4'       => 'Tool not allowed: read_json',
            toolCallCount    => 5,
        },
        "$language: answers and failures"
    );
}

# None of four workers gets past this command until all are in it. Each then asks for its own number.
my $meet   = 'mktemp /tmp/met.XXXXXX; until set -- /tmp/met.*; (($# == 4)); do sleep 0.01; done';
my $worker = <<~'END';
    def work(n):
        exec(command=params)
        return sum(echo(n=n)["n"] for _ in range(10))
    END
my @together = (
    [ python => 'threads', $worker . <<~'END' ],
        from concurrent.futures import ThreadPoolExecutor
        list(ThreadPoolExecutor(4).map(work, [1, 2, 3, 4]))
        END
    [ python => 'child processes', $worker . <<~'END' ],
        from multiprocessing import get_context
        tools.list()  # so that the children inherit a connection
        with get_context("fork").Pool(4) as pool:
            sums = pool.map(work, [1, 2, 3, 4], chunksize=1)
        sums
        END
    [ javascript => 'promises', <<~'END' ],
        Promise.all([1, 2, 3, 4].map(async (n) => {
            await tools.exec({ command: params });
            const answers = await Promise.all(Array.from({ length: 10 }, () => tools.echo({ n })));
            return answers.reduce((sum, answer) => sum + answer.n, 0);
        }))
        END
    [ javascript => 'worker threads', <<~'END' ],
        const { Worker, parentPort, workerData: n } = require('worker_threads');
        if (parentPort) {
            let sum = 0;
            await tools.exec({ command: params });
            for (let i = 0; i < 10; i++) sum += (await tools.echo({ n })).n;
            parentPort.postMessage(sum);
        } else {
            Promise.all([1, 2, 3, 4].map((workerData) => new Promise((resolve) => {
                new Worker(__filename, { workerData }).on('message', resolve);
            })));
        }
        END
    [ r => 'mclapply', <<~'END' ],
        invisible(tools$list()) # so that the children inherit a connection
        parallel::mclapply(1:4, mc.cores = 4, function(n) {
          tools$exec(command = params)
          sum(replicate(10, tools$echo(n = n)$n))
        })
        END
    [ bash => 'background jobs', <<~'END' ],
        for n in 1 2 3 4; do
            {
                jq '{command: .}' <<<"$PARAMS" | tool call exec >/dev/null
                for _ in {1..10}; do tool call echo "{\"n\": $n}"; done | jq -s 'map(.n) | add'
            } >"/tmp/sum.$n" &
        done
        wait
        jq -s . /tmp/sum.*
        END
);
for my $case (@together) {
    my ($language, $means, $code) = @{$case};

    has_fields(
        $server->run($code, language => $language, params => $meet),
        { result => [ 10, 20, 30, 40 ], toolCallCount => 44 },
        "$language: calls from $means overlap, and each gets its own answer"
    );
}

has_fields(
    $server->run(<<~'END', language => 'bash'),
        set -euo pipefail
        polls=0
        until tool call read '{"path": "/tmp/done"}' &>/dev/null; do
            ((++polls < 3)) || echo yes >/tmp/done
        done
        tool call orders '{}' |
            jq --argjson polls "$polls" '{$polls, south: map(select(.region == "south")) | length}'
        END
    { result => { polls => 3, south => 10_000 }, toolCallCount => 5, truncated => [] },
    'bash polls, filters an answer that is over the output limit, and returns a summary'
);

done_testing;
