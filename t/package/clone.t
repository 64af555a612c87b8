#!/usr/bin/perl

# What is committed is enough: a fresh clone installs, and runs code without the clone.

use v5.30;
use warnings;

use Cwd qw(getcwd);
use File::Temp ();
use Test::Miniapp;
use Test::Miniapp::Install qw(succeeds start_installed);

plan skip_all => 'needs a git checkout' if !-e '.git';

my $scratch = File::Temp->newdir(DIR => $ENV{MINIAPP_SCRATCH} // '/tmp');
chmod 0755, $scratch;

succeeds("git clone --quiet 'file://@{[ getcwd ]}' $scratch/clone",              'git clone');
succeeds("env -u BUILD make -C $scratch/clone -j2 install PREFIX=$scratch/prefix", 'make install');
is(qx{git -C $scratch/clone status --porcelain 2>&1}, '', 'the clone stays clean');

rename "$scratch/clone", "$scratch/moved" or die "cannot move the clone: $!\n";
local $ENV{BUILD} = "$scratch/moved/build";

my $server = start_installed("$scratch/prefix", location => 'miniapp_languages python javascript;');
has_fields($server->run('6 * 7'), { result => 42 }, 'Python runs');
has_fields($server->run('6 * 7', language => 'javascript'), { result => 42 }, 'JavaScript runs');
undef $server;

done_testing;
