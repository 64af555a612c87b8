#!/usr/bin/perl

# R's errors, limits, sessions and start-up.

use v5.30;
use warnings;

use List::Util qw(uniq);
use Test::Miniapp;

my $RSCRIPT = ($ENV{TEST_R} || '/usr/bin/R') =~ s/R$/Rscript/r;

my $server = start_server(location => <<~"END");
    miniapp_languages r;
    miniapp_runtime r $RSCRIPT;
    miniapp_sessions on;
    miniapp_env TZ Asia/Tokyo;
    miniapp_limit processes=16;
    END

sub fails {
    my ($name, $code, $error, %more) = @_;
    has_fields($server->run($code), { status => 'error', exitCode => 1, stderr => '', error => $error, %more }, $name);
    return;
}

fails('an error has the lines of the program', <<~'CODE', <<~'ERROR' =~ s/\n\z//r, stdout => 'before');
    cat("before")
    f <- function(x) {
      if (x > 3) stop("too big")
    }
    g <- function() {
      sapply(1:5, f)
    }
    g()
    CODE
    R runtime error.

    Error in FUN(X[[i]], ...) : too big
    Traceback (most recent call last):
      line 8: g()
      line 6: sapply(1:5, f)
      line 3: if (x > 3) stop("too big")
    ERROR

fails('an error of the top level', "\r\nnosuch\r\n",    qr/\n\nError: object 'nosuch' not found\n.*\n  line 2: nosuch\z/);
fails('an error in a loop', "for (i in 1:2) {\n  x <- i\n  log('a')\n}", qr/line 3: log/);
fails('an error object',   "\nstop(errorCondition('mine', class = 'x'))", qr/Error: mine\n.*\n  line 2/);
fails('an error from C',   'list(1)[[3]]',              qr/subscript out of bounds/);
fails('a syntax error',    "cat(1)\nx <- )",            qr/\AR syntax error[.]\n\nmain[.]R:2:6: unexpected '\)'/, stdout => '');
fails('a bad escape',      "1\n'\\d'\n3",               qr/\AR syntax error[.]\n\nmain[.]R:2: .*escape/);
fails('a late parse()',    'parse(text = ")")',         qr/\AR runtime error/);
fails('endless recursion', "f <- function() f()\nf()",  qr/nested too deeply|C stack/, stderr => sub { 1 });
fails('a long message',    'stop(simpleError(strrep("x", 1e6)))', qr/x[.]{3}\n.*\n  line 1/);
fails("$_ without the exec tool", $_, qr/Permission denied.*exec tool/) for 'system("true")', 'system2("true")', 'pipe("true")';

sub raises {
    my ($code, $name, $message) = @_;
    my $exception = { 'exception.name' => $name, 'exception.message' => $message, 'exception.traceback' => qr/\S/ };
    return has_fields($server->run($code), $exception, "the exception of $code");
}

raises('stop("a\n", 1)',                                  'simpleError', "a\n1");
raises('stop(errorCondition("mine", class = "x"))',       'x',           'mine');
raises('stop(simpleCondition("no error"))',               'simpleCondition', 'no error');
raises('x <- )',                                          qr/Error$/,    qr/unexpected '\)'/);
raises('stop(simpleError(strrep("\u00e9\"", 1e6)))',      'simpleError', qr/^.{20000,} \[cut\]$/);

my @stock = (files => [ { name => 'stock.csv', content => "a\n1\n" } ]);
has_fields($server->run($_, @stock), { error => qr{open "/tmp/inputs/stock.csv"} }, "$_ is told where the input is")
    for 'name <- "stock.csv"; read.csv(name)', 'readRDS("./stock.csv")';
has_fields($server->run('read.csv("other.csv")', @stock), { error => qr/connection\nTraceback/ }, 'but not another file');
has_fields($server->run('write.csv(1, "/tmp/inputs/a")'), { error => qr/Write to the working directory/ }, 'inputs are read-only');
has_fields($server->run('repeat parallel::mcparallel(Sys.sleep(60), detached = TRUE)'), { error => qr/The processes limit/ }, 'too many processes');

has_fields($server->run('numeric(1e11)'), { status => 'memory' }, 'a failed allocation');
has_fields($server->run('cat("begun"); repeat {}', timeoutMs => 1000), { status => 'timeout', stdout => 'begun' }, 'a timeout');
has_fields($server->run("\x{feff}Sys.which('ls')"), { result => '' }, 'a BOM is passed over, and no program is found');
has_fields($server->run('.POSIXct(0)'), { result => '1970-01-01T09:00:00+09:00' }, 'TZ applies');
has_fields($server->run('readLines(stdin())', stdin => "a\nb\n"), { result => [qw(a b)] }, 'stdin() is the standard input');

my @draws = map { $server->run('list(runif(1), tempdir(), basename(tempfile()))')->{result} } 1 .. 5;
for my $at (0 .. 2) {
    is(scalar(uniq map { $_->[$at] } @draws), 5, "guests differ in draw $at");
}

has_fields(
    $server->get('/mini-apps/demo/exec')->reply,
    { 'languages.0.version' => qr/^\d+[.]\d+/, 'languages.0.packages' => sub { grep { $_ eq 'dplyr' } $_[0]->@* } },
    'discovery'
);

sub in_session {
    my ($name, $code, $expected, %fields) = @_;
    has_fields($server->run($code, session => 's', %fields), { 'session.fresh' => false, %$expected }, $name);
    return;
}

in_session('a session begins', "x <- 1; library(tools)\nf <- function() {\n  stop('old')\n}", { 'session.fresh' => true });
in_session('an error',        'x <- x + 1; f()', { error => qr/line 1: x <- .*\n  line 3 of an earlier call: stop/ });
in_session('a syntax error',  'x <- (',          { error => qr/syntax/ });
in_session('an interrupt',    $_, { status => 'timeout', stderr => '' }, timeoutMs => 500) for 'repeat {}', 'Sys.sleep(60)';
in_session('keep the state',  'params <- 0; list(x, file_ext("a.b"))', { result => [ 2, 'b' ] });
in_session('params and stdin', 'list(params, readLines(stdin(), 1))', { result => [ $_, $_ ] }, params => $_, stdin => "$_\nrest\n")
    for qw(a b);
in_session('are not kept',    'list(params, readLines("stdin"))', { result => [ undef, [] ] });
in_session('quit()',          'quit(status = 4)', { exitCode => 4 });
in_session('ends it',         'exists("x")', { result => false, 'session.fresh' => true });

$server = start_server(location => 'miniapp_languages r; miniapp_preload r nosuch;');
is($server->submit('1')->status, 503, 'a missing preload');
eventually 'is named in the log', sub { $server->error_log =~ /cannot preload "nosuch"/ };

done_testing;
