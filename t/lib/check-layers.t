#!/usr/bin/perl

# auto/check-layers finds each kind of fault that it is there for.

use v5.30;
use warnings;

use File::Basename qw(dirname);
use File::Path     qw(make_path);
use File::Temp     ();
use Test::More;

my %SOUND = (
    'layers' => "library base\nprocess helper/core\nprocess helper/run\nprocess helper/job\nprocess module\n",
    'base/a.h'              => [],
    'base/b.h'              => ['base/a.h'],
    'helper/core/loop.h'    => ['base/a.h'],
    'helper/run/run.h'      => ['helper/core/loop.h'],
    'helper/job/job.h'      => ['helper/run/run.h'],
    'module/module.h'       => ['base/b.h'],
    'surfaces/one/one.h'    => ['module/module.h'],
    'surfaces/one/route.c'  => ['surfaces/one/one.h'],
    'surfaces/one/render.c' => ['helper/run/run.h'],
);

# The exit code and the output, for the sound tree with these files added.
sub check {
    my (@added) = @_;
    my %files   = (%SOUND, @added);
    my $root    = File::Temp->newdir;

    while (my ($path, $content) = each %files) {
        make_path(dirname("$root/$path"));
        open my $file, '>', "$root/$path" or die "$path: $!\n";
        print {$file} ref $content ? map {qq{#include "$_"\n}} @$content : $content;
        close $file or die "$path: $!\n";
    }
    open my $pipe, '-|', "auto/check-layers '$root' 2>&1" or die "check-layers: $!\n";
    my @lines = <$pipe>;
    close $pipe;
    return [ $? >> 8, @lines ];
}

is_deeply(check(), [0], 'a sound tree passes');

for (
    [ 'an upward include',           'helper/core/x.c',       'helper/run/run.h' ],
    [ 'a library on a process',      'base/x.c',              'module/module.h' ],
    [ "another process's header",    'module/x.c',            'helper/core/loop.h' ],
    [ 'one surface on another',      'surfaces/two/route.c',  'surfaces/one/one.h' ],
    [ 'a route on the helper',       'surfaces/two/route.c',  'helper/run/run.h' ],
    [ 'a renderer on the module',    'surfaces/two/render.c', 'module/module.h' ],
    [ 'a renderer above helper/run', 'surfaces/two/render.c', 'helper/job/job.h' ],
    [ "an unlisted folder's header", 'module/x.c',            'other/x.h' ],
    )
{
    my ($name, $path, $header) = @$_;
    is_deeply(check($path => [$header]), [ 1, "$path: may not include $header\n" ], $name);
}

is_deeply(check('base/a.c' => ['base/b.h']), [ 1, "a circle: base/a > base/b > base/a\n" ], 'a circle');
is_deeply(
    check('other/x.c' => []),
    [ 1, "other/x.c: its folder is not in the list of layers\n" ],
    'an unlisted folder'
);

done_testing;
