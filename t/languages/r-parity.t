#!/usr/bin/perl

# Each program below must print and exit through nginx as it does under Rscript.

use v5.30;
use warnings;

use Encode qw(decode_utf8);
use Test::Miniapp;
use Test::Miniapp::Plain qw(run_plain);

my $RSCRIPT = ($ENV{TEST_R} || '/usr/bin/R') =~ s/R$/Rscript/r;

my $INPUT  = "first\r\nsecond \xc3\xa9\nno line end";
my $server = start_server(location => 'miniapp_languages r;');
my (undef, %programs) = split /^=== (.+)\n/m, do { local $/ = undef; <DATA> };

for my $name (sort keys %programs) {
    my $call  = $server->submit(decode_utf8($programs{$name}), stdin => decode_utf8($INPUT));
    my $plain = run_plain($RSCRIPT, 'main.R', $programs{$name}, $INPUT);

    # So that a mistake in a program cannot pass by failing alike on both sides.
    is($plain->{exitCode}, $name =~ /\[exit (\d+)\]/ ? $1 : 0, "$name: on its own") or diag($plain->{stderr});

    # The reply has a fatal error in a field apart.
    $plain->{stderr} =~ s/^Error.*^Execution halted\n//ms;
    is_deeply({ $call->reply->%{ keys %$plain } }, $plain, "$name: through nginx");
}

done_testing;

__DATA__
=== visible values print, and invisible ones do not
x <- c(a = 1.5, b = NA)
x
invisible(2); (y <- 3); NULL
.Last.value
for (i in 1:2) i
if (TRUE) "yes"
f <- function(n) {  # a comment
    n+1 }
f
body(f)
head(mtcars, 2)
print.money <- function(x, ...) cat("$", unclass(x), "\n")
structure(5, class = "money")
setClass("P", representation(n = "numeric"))
new("P", n = 1)
summary(lm(mpg ~ wt, mtcars))
print("end")

=== warnings are deferred to the end of each expression
f <- function() { warning("one"); message("between"); warning("two"); 1 }
x <- f()
as.integer("a")
warning("top")
for (i in 1:12) warning(i)
r <- try(log(-1:"a"))
tryCatch(stop("caught"), error = function(e) warning(e))
tryCatch(stop("shown"), error = function(e) message(e), finally = cat("\nfinally\n"))
signalCondition(simpleError("only signalled"))
x <- sqrt(-1)

=== nothing of the runner shows
print(ls())
print(search())
print(c(sys.nframe(), interactive(), length(sys.calls())))
print(environment())
(function() print(list(sys.calls(), parent.frame(), sys.nframe())))()
writeLines(commandArgs()[-1])
print(commandArgs(TRUE))
print(readLines(sub("--file=", "", commandArgs()[4]), 1))
on.exit(cat("never\n"))
c <- paste <- length <- stop
rm(list = ls(all.names = TRUE))

=== standard input and text
input <- file("stdin")
lines <- readLines(input, warn = FALSE)
close(input)
print(lines)
cat(nchar("あé"), toupper("é"), sprintf("%5s|", "é"), sort(c("b", "A", "a")), "\n")
é <- "\u00e9"
cat(é, Sys.timezone(), format(as.POSIXct("2024-01-02 03:04:05"), usetz = TRUE))

=== files, seeds and workers
path <- tempfile(fileext = ".csv")
write.csv(iris, path)
print(dim(read.csv(path)))
saveRDS(1:3, path); readRDS(path)
set.seed(1); runif(2); sample(5)
unlist(parallel::mclapply(1:4, function(n) n^2, mc.cores = 2))
r <- parallel::mclapply(1:2, function(n) stop("in a child"), mc.cores = 2)
print(class(r[[1]]))
print(parallel::detectCores() >= 1)

=== the end of a program
.Last <- function() cat("last\n")
e <- new.env()
invisible(reg.finalizer(e, function(e) cat("finalizer\n"), onexit = TRUE))
cat("no line end")

=== quit [exit 3]
.Last <- function() cat("last\n")
f <- function() { on.exit(cat("not run\n")); warning("pending"); quit(status = 3) }
f()
cat("not reached\n")

=== an error unwinds, and skips .Last [exit 1]
.Last <- function() cat("last\n")
invisible(reg.finalizer(globalenv(), function(e) cat("finalizer\n"), onexit = TRUE))
f <- function() { on.exit(cat("unwound\n")); stop("no") }
f()
cat("not reached\n")

=== global handlers last from one expression to the next
globalCallingHandlers(warning = function(w) { cat("seen\n"); invokeRestart("muffleWarning") })
warning("hidden")
cat("done\n")

=== with options(error = ), a program goes on
options(error = function() cat("handled\n"))
stop("first")
cat("next\n")

=== warnings as errors [exit 1]
options(warn = 2)
as.integer("a")
