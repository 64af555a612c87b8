#!/usr/bin/perl

# R's figures, and the data libraries without the exec tool.

use v5.30;
use warnings;
use utf8;

use MIME::Base64 qw(decode_base64);
use Test::Miniapp;

my $TIDY = <<~'END';
    suppressPackageStartupMessages({ library(dplyr); library(tidyr) })
    tibble(k = c("a", "a", "b"), v = 1:3) %>% group_by(k) %>% summarise(v = sum(v)) %>%
      pivot_wider(names_from = k, values_from = v) %>% nest(rest = b)
    END
my $GGPLOT = 'library(ggplot2); p <- ggplot(mtcars, aes(wt, mpg)) + geom_point();';
my $SAVE   = 'ggsave("a.png", width = 2, height = 2, dpi = 50)';

my $server = start_server(location => 'miniapp_languages r; miniapp_sessions on;');

# Returns the pictures.
sub draws {
    my ($name, $code, $names, %fields) = @_;
    my $reply = $server->run($code, %fields);
    my @files = sort { $a->{name} cmp $b->{name} } $reply->{artifacts}->@*;
    is_json([ $reply->{stderr}, map { $_->{name} } @files ], [ '', split q{ }, $names ], $name) or diag($reply->{error});
    return map { decode_base64($_->{content}) } @files;
}

my @titled = draws(
    'each page is a figure',
    'for (title in c("销", "售", "é", "e")) plot(1, main = title)',
    'figure-1.png figure-2.png figure-3.png figure-4.png'
);
like($titled[0], qr/^\x89PNG/, 'in PNG');
isnt($titled[0], $titled[1], 'that shows its title');

draws('panels share a page',   'par(mfrow = 1:2); plot(1); hist(1:9)',       'figure-1.png');
draws('a device of its own',   'png("a.png"); plot(1); invisible(dev.off())', 'a.png');
draws('one that is left open', 'png("a.png"); plot(1)',                      'a.png');
draws('dev.off() and dev.new()', 'plot(1); dev.off(); dev.new(); plot(2)',   'figure-1.png figure-2.png');
draws('nothing drawn',         'par(mar = rep(1, 4)); plot.new()',           '');
draws('a name that is taken',  'file.create("figure-1.png"); setwd("/tmp"); plot(1)', 'figure-1.png figure-2.png');
draws("before $_",             "plot(1); $_", 'figure-1.png') for 'stop("no")', 'quit()';
draws("a session's figure $_", 'plot(1)', "figure-$_.png", session => 's') for 1, 2;

has_fields($server->run($TIDY), { result => [ { a => 3, rest => [ { b => 3 } ] } ], stderr => '' }, 'dplyr and tidyr load');
draws('ggplot2 loads', "$GGPLOT print(p)", 'figure-1.png');

$server = start_server(location => 'miniapp_languages r; miniapp_preload r dplyr tidyr ggplot2;');
has_fields($server->run($TIDY), { 'result.0.a' => 3, stderr => '' }, 'preloaded, they work');
has_fields($server->run('list(exists("mutate"), ls(), ggplot2::last_plot())'), { result => [ false, [], undef ] }, 'and bind no names');
has_fields(
    $server->run("x <- 1\ndplyr::filter(mtcars, nosuch > 1)"),
    { error => qr/'nosuch' not found.*\n  line 2: dplyr/s, stderr => '' },
    "rlang's errors are reported once"
);
has_fields($server->run("$GGPLOT p"), { ok => true, result => undef, 'artifacts.0.name' => 'figure-1.png' }, 'a plot as the last value');
draws('shown, and last',       "$GGPLOT print(p); p",                 'figure-1.png');
draws('shown, then saved',     "$GGPLOT p; $SAVE",                    'a.png');
draws('saved, and last',       "$GGPLOT $SAVE; p",                    'a.png');
draws('only another is saved', "$GGPLOT p; p + ggtitle('b'); $SAVE",  'a.png figure-1.png');

my $ELSEWHERE = $SAVE =~ s{a[.]png}{/tmp/a.png}r;
draws('saved elsewhere, then shown', "$GGPLOT $ELSEWHERE; print(p)",               'figure-1.png');
draws('saved elsewhere, and last',   "$GGPLOT setwd('/tmp'); $SAVE; p",            'figure-1.png');
draws('saved, and removed',          "$GGPLOT $SAVE; print(p); unlink('a.png')",   'figure-1.png');

done_testing;
