#!/usr/bin/perl

# What a bash run is given, and how its end is reported.

use v5.30;
use warnings;

use Test::Miniapp;

run_blocks(location => <<~'END');
    miniapp_languages bash;
    miniapp_tools exec;
    miniapp_env QUOTED "it's `a` \"b\"";
    miniapp_env TZ Asia/Tokyo;
    END
done_testing;

__DATA__

=== PARAMS is exported JSON text, and stdout is the result
--- code: jq -n 'env.PARAMS | fromjson | {got: .}'
--- fields: {"params": ["it's $(x) `y` \\ \n", 0.1]}
--- result: {"got": ["it's $(x) `y` \\ \n", 0.1]}

=== PARAMS is null when absent
--- code: set -u; echo "[$PARAMS]"
--- result: [null]

=== a large PARAMS is whole, and programs still start
--- code: jq -c '[length, env.PARAMS]' <<<"$PARAMS"
--- fields eval: { params => "a'" x 200_000 }
--- result: [400000, null]

=== no descriptor is left open, and no signal blocked
--- code: ls /proc/self/fd | xargs; grep SigBlk /proc/self/status
--- reply: {"printOutput": ["0 1 2 3", "SigBlk:\t0000000000000000"]}

=== other output is no result
--- code: echo 1; echo 2
--- reply: {"ok": true, "result": null, "stdout": "1\n2\n"}

=== the location's environment, and no more
--- code: printenv QUOTED; printf '%(%R)T\n' 0; env | cut -d= -f1 | sort | xargs
--- reply: {"printOutput": ["it's `a` \"b\"", "09:00", "HOME LANG PARAMS PATH PWD QUOTED SHLVL TMPDIR TZ USER _"]}

=== a syntax error
--- code
echo first
if then
--- reply: {"status": "error", "exitCode": 2, "stdout": "first\n"}
--- reply_like
error: \ABash syntax error[.]\n\n/tmp/main.sh: line 2: syntax error near unexpected token `then'

=== an unclosed quote
--- code: echo "a
--- reply_like
error: \ABash syntax error[.]\n\n/tmp/main.sh: line 1: unexpected EOF

=== an unclosed substitution
--- code: echo $(if)
--- reply_like
error: \ABash syntax error[.]\n\n/tmp/main.sh: line 1:

=== exit code 2 from sound code is a runtime error
--- code
shopt -s extglob
echo !(a) >&2
exit 2
--- reply: {"status": "error", "exitCode": 2, "stderr": "!(a)\n"}
--- reply_like
error: \ABash runtime error[.]\n\n.*code 2

=== a runtime error has the user's line number
--- code
true
no-such-command
--- reply_like
error: code 127[.]\n/tmp/main.sh: line 2: no-such-command: command not found\z

=== of a long standard error, the error has the last whole lines
--- code: seq 10000 19999 >&2; false
--- reply_like
error: code 1[.]\n(?:19\d{3}\n){169}19999\z

=== sync has nothing to do, and succeeds
--- code: sync -f . && sync && echo 1
--- result: 1

=== a signal
--- code: echo before; kill -KILL $$
--- reply: {"status": "killed", "exitCode": 137, "stdout": "before\n"}

=== the time limit
--- code: while :; do :; done
--- fields: {"timeoutMs": 100}
--- reply: {"status": "timeout"}

=== a background job does not hold up the reply
--- code: sleep 600 & echo 1
--- result: 1

=== discovery has the version
--- reply_like
languages.0.version: \A\d+[.]\d+[.]\d+\z
