#!/usr/bin/perl

# Each script below must print and exit through nginx as it does under plain bash.

use v5.30;
use warnings;

use Encode qw(decode);
use Test::Miniapp;
use Test::Miniapp::Plain qw(run_plain);

my $STDIN = "first\r\nsecond \xc3\xa9\nno line end";

my $server = start_server(location => 'miniapp_languages bash; miniapp_tools exec;');
my (undef, @scripts) = split /^=== (.+)\n/m, do { local $/ = undef; <DATA> };

while (my ($title, $code) = splice @scripts, 0, 2) {
    my ($name, $exit_code) = $title =~ /^(.+?)(?: \[exit (\d+)\])?$/;
    my $call  = $server->submit(decode('UTF-8', $code), stdin => decode('UTF-8', $STDIN));
    my $plain = run_plain('bash', 'main.sh', $code, $STDIN);

    # So that a mistake in a script cannot pass by failing alike on both sides.
    is($plain->{exitCode}, $exit_code // 0, "$name: on its own") or diag($plain->{stderr});
    is_deeply({ $call->reply->%{qw(exitCode stdout stderr)} }, $plain, "$name: through nginx") or diag($call->body);
}

done_testing;

__DATA__
=== its name, lines and call stack
echo "$? $0 $# $- $LINENO ${BASH_SOURCE[*]} $SHLVL $BASH_SUBSHELL $PWD"
f() { echo "${FUNCNAME[*]} ${BASH_LINENO[*]}"; caller 0; }
f
[[ ${BASH_SOURCE[0]} == "$0" ]] && head -n 1 "$0"
return 2>/dev/null || echo not sourced

=== nothing of the runner's is in sight
compgen -v | grep -vxE 'HOME|USER|PIPESTATUS'
declare -F; alias; trap; jobs; wait; echo "[$!]"
set +o; shopt -p

=== messages have line numbers [exit 127]
cd /nowhere
echo $((1 / 0))
no_such_program

=== strict mode [exit 1]
set -euo pipefail
trap 'echo "ERR $? at $LINENO: $BASH_COMMAND"' ERR
trap 'echo "EXIT $?"' EXIT
false || true
false | true
echo not reached

=== an unset variable [exit 1]
set -u
echo "$missing"

=== tracing
set -xv
f() { echo "$(echo "$1")"; }
f a

=== a trapped interrupt, and one that is not [exit 130]
trap 'echo caught' INT
kill -INT $$
trap - INT
kill -INT $$
echo not reached

=== killing its own group [exit 143]
sleep 600 &
echo before
kill -- -$$

=== descriptors are free
for fd in 3 4 5 9 10 254; do eval "exec $fd>f$fd; echo $fd >&$fd; exec $fd>&-"; done
exec 3<f3 {other}<f4
cat <&3; cat <&"$other"; echo "$other"

=== standard input
read -r line; printf '%q\n' "$line"
od -c
cat /dev/stdin

=== exec [exit 5]
trap 'echo not run' EXIT
exec sh -c 'echo replaced; exit 5'

=== exit 2 is no syntax error [exit 2]
exit 258

=== what precedes a syntax error runs [exit 2]
echo first
if then

=== here-documents, substitutions and coprocesses
cat <<END
$(echo a) `echo b`
END
wc -c <<<"$(seq 30000)"
diff <(seq 3) <(seq 4)
echo x > >(tr x y); wait $!
coproc cat
echo ping >&"${COPROC[1]}"; read -r answer <&"${COPROC[0]}"; echo "$answer"
echo out >>/dev/stdout; echo err >>/dev/stderr

=== background jobs
(exit 3) & wait $!; echo $?
mkfifo pipe; echo through >pipe & cat pipe; wait
yes | head -n 1; echo "${PIPESTATUS[*]}"

=== text programs
set -eo pipefail
printf 'b,2\né,3\na,1\nb,2\n' >t.csv
sort t.csv | uniq -c | awk '{ print $2, $1 }' | sed 's/,/ /' | grep -P '\d' | tr a-b A-B
sed -i.bak 1d t.csv; cut -d, -f1 t.csv | paste -sd+ | rev | tee copy | wc -m
jq -Rsc 'split("\n")[:-1] | map(split(",")[1] | tonumber) | add' t.csv
seq 200000 | sort -S 1M --parallel=2 -r | tail -n 1
seq 4 | xargs -P 2 -n 1 echo | sort | tac | nl | base64 | sha256sum
seq 5 | shuf | split -l 2; cat xa? | wc -l; awk 'BEGIN { system("echo from awk") }'
iconv -f UTF-8 -t UTF-16 t.csv | od -An -tx1; perl -e 'print "perl\n"'

=== file programs
set -eo pipefail
umask 022; mkdir -p d/e; seq 9999 >d/e/n; ln -s e/n d/link; ln d/e/n d/hard; mkfifo d/fifo
touch -d 2020-01-02 d/e/n; chmod 640 d/e/n; truncate -s 1M d/sparse
cp -a d copy; cp -p d/e/n kept; mv copy /tmp/moved.$$; mv /tmp/moved.$$ copy; install -m 600 kept set
tar czf d.tgz d; mkdir x; tar xzf d.tgz -C x; cmp d/e/n x/d/e/n
gzip -k kept; zcat kept.gz | tail -n 1; dd if=kept bs=2 count=1 status=none
find copy x -type f -printf '%p %m %s\n' -exec test -r {} \; | sort
stat -c '%a %y' kept; readlink d/link; realpath d/link; ls -l >/dev/null; du -s . >/dev/null
df . >/dev/null; sync kept; shred -u set; rm -r d; rmdir "$(mktemp -d)"; rm "$(mktemp)"

=== process and time programs
set -e
date -d @86400 +%FT%T%Z; TZ=Asia/Tokyo date -d @0 +%R
timeout 0.01 sleep 600 || echo $?
env -i A=1 env; nice -n 1 true; nohup true </dev/null; setsid -w true; flock lock true; stdbuf -oL echo line
ionice -c 3 true; taskset -p $$ >/dev/null
{ id; whoami; uname -a; nproc; hostname; getconf PAGESIZE; ulimit -a; times; time true; } >/dev/null 2>&1
printf '#!/usr/bin/env bash\necho "$0 $1"\n' >own; chmod +x own; ./own argument
tail --pid=$(sh -c 'echo $$') -f own 2>/dev/null
