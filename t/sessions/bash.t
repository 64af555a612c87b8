#!/usr/bin/perl

# What a bash session keeps, through failures and interrupts.

use v5.30;
use warnings;

use Test::Miniapp;

my $server = start_server(location => <<~'END');
    miniapp_languages bash;
    miniapp_tools exec;
    miniapp_sessions on;
    miniapp_env REGION eu;
    END
my $session;

sub call {
    my ($code, @fields) = @_;
    return $server->run($code, session => $session, @fields);
}

sub prints {
    my ($code, $stdout, $name, @fields) = @_;
    return has_fields(call($code, @fields), { ok => true, stdout => $stdout, stderr => '' }, $name);
}

$session = 'state';
prints('declare -A a=([k]=v); x=5; f() { echo "f$1"; }; cd /tmp; shopt -s extglob; set -u -- p; exec 3<<<kept',
    '', 'a first call');
prints(
    'f $x; echo ${a[k]} $PWD $1 $REGION ${-//[^u]}; [[ a == @(a) ]] && cat <&3',
    "f5\nv /tmp p eu u\nkept\n",
    'variables, functions, folder, options and descriptors persist'
);
prints("\necho \$0 \$BASH_SOURCE \$LINENO; jobs; wait; declare -F", "/tmp/main.sh /tmp/main.sh 2\ndeclare -f f\n", 'names');
prints('read -r l; echo $l $PARAMS; exec </dev/null', "a 1\n", 'own input', stdin => "a\nb\n", params => 1);
prints('cat; printenv PARAMS', "cnull\n", 'each call has its own input', stdin => 'c');
prints('jq length <<<"$PARAMS"', "300000\n", 'a large PARAMS', params => 'x' x 300_000);
prints('rm -rf /tmp/main.sh; break 2>/dev/null; PATH=/nowhere; echo() { :; }; printf() { :; }', '', 'hard use');
prints('unset -f echo printf; PATH=/usr/bin; echo $x', "5\n", 'the session bears it');

has_fields(call("\nno_such_program"), { exitCode => 127, stderr => qr{\A/tmp/main.sh: line 2: no_such} }, 'a failure');
my $REJECTED = { exitCode => 2, stdout => '', error => qr/\ABash syntax error[.]\n\n.*line 2/ };
has_fields(call("x=6\nif then"),    $REJECTED, 'a syntax error');
has_fields(call("set -e\nif then"), $REJECTED, 'one that follows set -e');
prints('set -e; trap "echo ERR" ERR', '', 'strict mode');
has_fields(call("x=7\necho 'a"), $REJECTED, 'a syntax error in strict mode');
has_fields(call("x=8\n[[ a b ]]"), $REJECTED, 'one that bash -n exits 0 for');
has_fields(call('[[ $x == 0 ]] && echo zero'), { exitCode => 1, stdout => '' }, 'a failing last command');
prints('echo $x', "6\n", 'the state outlives them all');
has_fields(call('false; echo on'), { exitCode => 1, stdout => "ERR\n" }, 'set -e still holds');
has_fields(call('echo ${x-gone}'), { stdout => "gone\n", 'session.fresh' => true }, 'and ends the shell');

has_fields(call('trap "echo bye" EXIT; x=1'), { stdout => '' }, 'an EXIT trap waits');
has_fields(call('exit'), { ok => true, stdout => "bye\n" }, 'for exit');
has_fields(call('echo ${x-gone}'), { stdout => "gone\n", 'session.fresh' => true }, 'which ends the session');

call('readonly PARAMS');
has_fields(call(':', params => 1), { stderr => qr/PARAMS: .*readonly/ }, 'PARAMS is never stale in silence');

$session = 'tracing';
has_fields(call('set -x; : a'), { stderr => qr/\A\++ : a\n\z/ }, 'tracing shows nothing else');
has_fields(call(': b $LINENO'), { stderr => qr/\A\++ : b 1\n\z/ }, 'nor in the next call');

$session = 'interrupts';
my $SETTINGS = 'echo $x; echo $-; shopt -p extdebug || :; trap -p DEBUG';
my $settings = call("set -eEu; x=kept; mkfifo fifo; spin() { while :; do :; done; }; $SETTINGS")->{stdout};
like($settings, qr/\Akept\n/, 'a strict session');

for my $code (
    'sleep 600',
    'while :; do :; done',
    'f() { while :; do spin; echo on; done; }; until f; do echo on; done',
    'g() { sleep 600 | cat; echo on; }; for i in 1 2; do g; done',
    'x=$x$(spin)',
    '(spin; echo on); (echo on)',
    'read -r <>fifo',
    'sleep 600 & wait',
    'eval "spin; echo on"',
    'tool call exec \'{"command": "sleep 600"}\'',
    )
{
    has_fields(
        call("$code; echo on\necho on", timeoutMs => 150),
        { status => 'timeout', exitCode => 130, stdout => qr/\A\s*\z/, stderr => '' },
        "interrupted: $code"
    );
    prints($SETTINGS, $settings, 'and all is as it was');
}

has_fields(call('trap "echo caught" INT; kill -INT $$; echo on'), { stdout => "caught\non\n" }, 'a trap of its own');
has_fields(call('spin', timeoutMs => 150), { exitCode => 130, stdout => '' }, 'lasts for its call');

done_testing;
