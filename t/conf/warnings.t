#!/usr/bin/perl

# Settings that are unsafe or cannot work: nginx -t passes, and says where they are and what to write.

use v5.30;
use warnings;

use Test::Miniapp;

my $BASIC = 'auth_basic apps; auth_basic_user_file users;';
my $MAPS  = <<~'END';
    map $remote_user $keyed    { default guest; ada admin; }
    map $keyed       $chained  { default guest; admin root; }
    map $http_x_a    $fallback { default $remote_user; }
    map $http_x_a    $listed   { a $remote_user; }
    map $http_x_a    $matched  { ~a x-$remote_user; }
    map $http_x_a    $harmless { default $http_x_b; ~a $harmless; }
    END

# At the level of Debian's error_log, which is above that of a warning.
sub warnings {
    my (%options) = @_;
    my $server    = Test::Miniapp::Server->new(files => { 'apps/' => '', 'html/served.json' => '1' }, %options);
    my $conf      = read_file($server->path('nginx.conf')) =~ s/(error[.]log) info;/$1;/r;
    write_file($server->path('nginx.conf'), $conf);

    my $error = $server->config_error;
    die "nginx -t failed: $error" if $error;
    my @lines = split /\n/, $conf;
    return map { s/ in \S+nginx[.]conf:(\d+)$/ <$lines[$1 - 1]>/r } grep {/\[warn\]/} split /\n/,
        read_file($server->path('check.log'));
}

# Each case is a location: the line at fault, the other directives, and the warning or undef.
sub check_locations {
    my (@cases) = @_;
    my $config  = join '',
        map {"location /case$_/ {\nminiapp_exec; $cases[$_][1]\n$cases[$_][0] # case$_\n}\n"} keys @cases;
    my @said    = warnings(http_config => $MAPS, config => "set \$shared \$remote_user;\n$config");

    for my $n (keys @cases) {
        my ($line, $others, $expected) = $cases[$n]->@*;
        like(join("\n", grep {/# case$n>/} @said), $expected ? qr/\A.*\Q$expected\E.*\z/ : qr/\A\z/, "$line $others");
    }
    return is(scalar @said, scalar(grep { $_->[2] } @cases), 'and there is no other warning');
}

my $USER      = 'miniapp_user $remote_user;';
my $UNCHECKED = 'no "auth_basic" checks the password; add "auth_basic"';

check_locations(
    [ $USER, $BASIC,                                        undef ],
    [ $USER, '',                                            $UNCHECKED ],
    [ $USER, 'auth_basic apps;',                            $UNCHECKED ],
    [ $USER, 'auth_basic off; auth_basic_user_file users;', $UNCHECKED ],
    [ $USER, "$BASIC satisfy any; allow 127.0.0.1;",        'write "satisfy all"' ],
    [ $USER, 'auth_basic $keyed; auth_basic_user_file u;',  'give it a fixed realm' ],
    (
        map { [ "miniapp_user $_;", '', '"miniapp_user" depends on $remote_user' ] }
            qw(a-${Remote_User}-b $keyed $chained $fallback $listed $matched $shared)
    ),
    [ 'miniapp_user $own;',                      'set $own "x$keyed";',                      $UNCHECKED ],
    [ 'miniapp_user $own;',                      'set $other $remote_user; set $own $host;', undef ],
    [ 'miniapp_user $harmless;',                 '',                                         undef ],
    [ 'miniapp_user $keyed;',                    $BASIC,                                     undef ],
    [ 'miniapp_role $keyed;',                    '',                                         '"miniapp_role" depends' ],
    [ 'miniapp_workspace $remote_user;',         '',                                         $UNCHECKED ],
    [ 'miniapp_mount apps/$remote_user /data;',  '',                                         $UNCHECKED ],
    [ 'miniapp_artifacts apps/$remote_user;',    '',                                         $UNCHECKED ],
    [ 'miniapp_database a user=a_$remote_user;', 'miniapp_tools psql_query;',                $UNCHECKED ],
);

check_locations(
    [ 'miniapp_define_tool t /nowhere?a=1;',  'miniapp_tools t;', 'add "location = /nowhere { internal; ... }"' ],
    [ 'miniapp_define_tool t /ping;',         'miniapp_tools t;', undef ],
    [ 'miniapp_define_tool t /ping/more;',    'miniapp_tools t;', 'no location serves the tool "t"' ],
    [ 'miniapp_define_tool t /served.json;',  'miniapp_tools t;', undef ],
    [ 'miniapp_tools exa_search;',            'miniapp_search /exa;', 'no location serves the tool "exa_search"' ],
    [ 'miniapp_tools psql_query;',            '', 'add "miniapp_database"' ],
    [ 'miniapp_mount absent /data;',          '', 'create it, or add "optional"' ],
    [ 'miniapp_mount absent /data optional;', '', undef ],
    [ 'miniapp_root absent;',                 '', 'absent" of "miniapp_root" does not exist' ],
    [ 'miniapp_root apps;',                   'miniapp_inline off;', undef ],
    [ 'miniapp_app my_app;',                  '', 'the app name "my_app" must be 1 to 64 letters' ],
    [ 'miniapp_app My-App;',                  '', undef ],
);

my $TOOL = 'miniapp_define_tool t /tools/t; miniapp_tools t;';
sub mounts { my ($count) = @_; return join '', map {"miniapp_mount apps /m$_;"} 1 .. $count }

for (
    [ 'a prefix serves a tool',  undef, location => $TOOL, config => 'location /tools/ { return 204; }' ],
    [ 'so does a pattern',       undef, location => $TOOL, config => 'location ~ /t$ { return 204; }' ],
    [ 'and a proxy for all',     undef, location => $TOOL, config => 'location / { proxy_pass http://127.0.0.1:1; }' ],
    [ 'but not a site of files', qr/no location/, location => $TOOL, config => 'location / { try_files $uri =404; }' ],
    [
        'nor another server', qr/no location/,
        location    => $TOOL,
        http_config => 'server { listen 127.0.0.1:@PORT2@; location /tools/ { return 204; } }'
    ],
    [ 'inherited auth_basic', undef, http_config => "$BASIC $USER" ],
    [ 'the routes of sandboxes', qr/any name/, config => "location /sandboxes { miniapp_sandboxes; $USER }" ],
    [ 'no scripts',        qr/add "miniapp_root" <miniapp_exec;>/, location => 'miniapp_inline off;' ],
    [ 'a missing helper',  qr/path of miniappd <miniapp_helper/,   http_config => 'miniapp_helper /nowhere;' ],
    [ 'a missing service', qr/miniappd service <miniapp_helper/, http_config => 'miniapp_helper unix:/nowhere;' ],
    [ '30 mounts',               undef, location => mounts(30) ],
    [ '29 mounts and a sandbox', undef, location => mounts(29) . 'miniapp_default_sandbox a;' ],
    [ '30 and a sandbox', qr/remove a "miniapp_mount"/, location => mounts(30) . 'miniapp_default_sandbox a;' ],
    [
        'a directive that two locations inherit is named once', qr/does not exist/,
        location => '',
        config   => 'miniapp_root absent; location /b { miniapp_exec; }'
    ],
    )
{
    my ($name, $expected, %options) = @$_;
    like(join("\n", warnings(%options)), $expected ? qr/\A.*$expected.*\z/ : qr/\A\z/, $name);
}

done_testing;
