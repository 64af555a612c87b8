package Test::Miniapp::Plain;

# Runs a program on the plain interpreter, for a suite to compare with a run through nginx.

use v5.30;
use warnings;

use Encode qw(decode);
use Exporter qw(import);
use File::Basename qw(dirname);
use File::Path qw(make_path);
use File::Temp qw(tempdir);
use POSIX ();
use Test::Miniapp::Util qw(read_file write_file);

our @EXPORT_OK = qw(run_plain);

# Takes bytes. Returns exitCode, stdout and stderr, in which the program's folder reads /tmp.
# With $program, which has args and files, the main file is in the working directory.
sub run_plain {
    my ($interpreter, $file, $code, $stdin, $program) = @_;
    my $dir = tempdir(CLEANUP => 1);
    my @command = $program ? ($file, @{ $program->{args} }) : "$dir/$file";
    my %files = $program ? (%{ $program->{files} }, $file => $code) : ("../$file" => $code);
    for my $path (keys %files) {
        make_path("$dir/outputs", dirname("$dir/outputs/$path"));
        write_file("$dir/outputs/$path", $files{$path});
    }
    write_file("$dir/stdin", $stdin);

    my $pid = fork // die "fork: $!\n";
    if ($pid == 0) {
        local %ENV = (PATH => '/usr/bin:/bin', LANG => 'C.UTF-8', TZ => 'UTC', HOME => $dir, TMPDIR => $dir);
        local $ENV{PARAMS} = 'null';
        local @SIG{qw(INT PIPE QUIT)} = ('DEFAULT') x 3;
        setpgrp
            and chdir "$dir/outputs"
            and open STDIN,  '<', "$dir/stdin"
            and open STDOUT, '>>', "$dir/stdout"
            and open STDERR, '>>', "$dir/stderr"
            and exec $interpreter, @command;
        POSIX::_exit(127);
    }
    waitpid $pid, 0;
    my %seen = (exitCode => $? & 127 ? 128 + ($? & 127) : $? >> 8);
    $seen{$_} = decode('UTF-8', read_file("$dir/$_") =~ s/\Q$dir\E/\/tmp/gr) for qw(stdout stderr);
    return \%seen;
}

1;
