#!/usr/bin/perl

# miniapp_define_language: mistakes, missing toolchains and inheritance.

use v5.30;
use warnings;

use Test::Miniapp;

my $DEFINE = 'miniapp_define_language';
my $CAT    = "$DEFINE x file=a.txt run=cat";

# Each mistake is one line, which the message must point at.
sub is_mistake {
    my ($line, $message, $level) = @_;
    my $server = Test::Miniapp::Server->new($level // 'location', "$line # here", files => { 'tools/' => '' });
    my @lines  = split /\n/, read_file($server->path('nginx.conf'));
    my ($at)   = grep { $lines[ $_ - 1 ] =~ /# here/ } 1 .. @lines;
    return like($server->config_error // 'accepted', qr/\Q$message\E.* in \S+nginx[.]conf:$at$/m, substr $line, 0, 120);
}

# Directives that define a language for each name, and list them all.
sub defining {
    my (%parameters) = @_;
    my @names = sort keys %parameters;
    return join ' ', (map { "$DEFINE $_ file=a $parameters{$_};" } @names), "miniapp_languages @names;";
}

is_mistake(@$_) for (
    [ "$DEFINE x run=cat;",                             'needs file=NAME' ],
    [ "$DEFINE x file=a;",                              'needs run=COMMAND' ],
    [ "$DEFINE x file=a 'run= ';",                      '"run=" needs a value' ],
    [ "$DEFINE x file=src/a run=cat;",                  'a file name without folders' ],
    [ "$DEFINE x file=.. run=cat;",                     'a file name without folders' ],
    [ "$DEFINE c++ file=a run=cat;",                    'an alias= may be like "c++"' ],
    [ "$DEFINE Go file=a run=cat;",                     'invalid language name "Go"' ],
    [ "$DEFINE " . 'x' x 33 . ' file=a run=cat;',       'at most 32' ],
    [ "$DEFINE python file=a run=cat;",                 'means the built-in language python' ],
    [ "$CAT alias=Node;",                               'means the built-in language javascript' ],
    [ "$CAT alias=a/b;",                                'invalid language name "a/b"' ],
    [ "$CAT; $CAT;",                                    'duplicate language name "x"' ],
    [ "$CAT alias=z; $DEFINE y file=a run=cat alias=z;", 'duplicate language name "z"' ],
    [ "$CAT run=cat;",                                  'duplicate parameter "run"' ],
    [ "$CAT env=A=1 env=A=2;",                          'duplicate parameter "A"' ],
    [ "$CAT env=A;",                                    'it must be env=NAME=VALUE' ],
    [ "$CAT mount=/;",                                  "cannot mount the host's root" ],
    [ "$CAT build=make;",                               'invalid parameter "build=make"' ],
    [ qq($CAT compile="cc a.c";),                       'quotes go around a whole parameter' ],
    [ qq($DEFINE x file=a run="./a";),                  'quotes go around a whole parameter' ],
    [ "$CAT; miniapp_runtime x /bin/cat;",              'a defined language takes no "miniapp_runtime"' ],
    [ "$CAT; miniapp_preload x y;",                     'a defined language takes no "miniapp_preload"' ],
    [ 'miniapp_limit cases=10001;',                     'from 1 to 10000' ],
    [ defining(map { ("x$_" => 'run=cat') } 1 .. 33),   'at most 32 languages' ],
    [ 'location /unused { miniapp_languages cobol; }',  'unknown language "cobol"', 'config' ],
    [ "location /a { $CAT; } location /b { miniapp_exec; miniapp_languages x; }", 'unknown language "x"', 'config' ],
    [   join(' ', map { "location /$_ { miniapp_exec; " . defining("x$_" => 'run=cat') . ' }' } 1 .. 49),
        'more than 48 defined languages', 'config'
    ],
);

subtest 'a missing toolchain is named' => sub {
    is_mistake(defining(x => $_->[0]), qq(the language "x" needs $_->[1])) for (
        [ 'run=no-such',                                                '"no-such" for its run=' ],
        [ 'run=/usr/bin/no-such',                                       '"/usr/bin/no-such" for its run=, which is not an executable' ],
        [ 'run=cat env=PATH=/usr/share',                                '"cat" for its run=, and a jail has no such program in /usr/share' ],
        [ 'run=cat mount=/no/such',                                     '"/no/such" for its mount=' ],
        [ 'run=cat "version=no-such -v"',                               '"no-such" for its version=' ],
        [ 'run=./a "compile=no-such a"',                                '"no-such" for its compile=' ],
        [ q(run=./a "compile=A='b c' exec no-such"),                    '"no-such" for its compile=' ],
        [ 'run=./a "compile=cd .; cat a 2>&1 | no-such"',               '"no-such" for its compile=' ],
        [ 'run=./a "compile=cat $(ls; ls) \'a;b\' < a && no-such && ls"', '"no-such" for its compile=' ],
    );

    my $server = Test::Miniapp::Server->new(location => defining(x => 'run=@ROOT@/tool'), files => { tool => '' });
    chmod oct 755, $server->path('tool');
    like($server->config_error, qr/a jail does not see; add its folder with mount=/, 'one outside the jail');
};

subtest 'a sound definition is not refused' => sub {
    my @commands = (
        'cd . && umask 022; cat a',
        'A=1 B=$(ls -a) cat a',
        'if true; then no-such; fi',
        'for f in a b; do cat $f; done',
        '(cd . && cat a)',
        '{ cat a; }',
        'f() { cat a; }; f',
        'f () { cat a; }; f',
        '$CC a',
        '! cat a',
        '> log cat a',
        'cat a || no-such',
        'command -v no-such && no-such; true',
        '[ -x no-such ] && no-such; true',
        'export PATH=$PWD; no-such',
        q(cat 'a; no-such' a\\\\;no-such),
        'cat a # and; no-such',
        'cat > b <<END\nno-such\nEND',
        'cp /bin/cat b && ./b a',
    );
    my %definitions = map { ("x$_" => qq(run=./a "compile=$commands[$_]")) } 0 .. $#commands;

    is(config_error(location => defining(%definitions, made => 'compile=true run=/tmp/made')), undef, 'what only a shell can tell');
    is(config_error(location => "$DEFINE x file=a run=no-such mount=/no/such;"), undef, 'one that is not listed');
};

subtest 'inheritance' => sub {
    my $server = start_server(
        http_config => <<~"END",
            miniapp_languages Word+ other python word;
            $DEFINE word alias=word+ file=a "run=echo outer" "version=echo 1.0";
            $DEFINE other file=a "run=echo other";
            END
        location => '',
        config   => <<~"END",
            location /inner {
                miniapp_exec;
                $DEFINE word alias=word+ file=a "run=printenv A" "env=A=in=ner \$uri";
            }
            END
    );
    has_fields(
        $server->get->reply,
        {   languages             => sub { join(' ', map { $_->{name} } shift->@*) eq 'word other python' },
            'languages.0.version' => '1.0',
            'languages.1.version' => undef
        },
        'a list may come first, and use aliases'
    );
    is($server->run('.')->{stdout},                                       "outer\n",        'a definition is inherited');
    is($server->run('.', uri => '/inner', language => 'WORD+')->{stdout}, "in=ner \$uri\n", 'an inner one replaces it');
    is($server->run('.', uri => '/inner', language => 'other')->{stdout}, "other\n",        'and leaves the others');
};

done_testing;
