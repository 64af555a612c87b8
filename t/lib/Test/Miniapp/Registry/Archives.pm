package Test::Miniapp::Registry::Archives;

# Packs a package's description as a wheel, an sdist or an npm tarball.

use v5.30;
use warnings;

use Archive::Tar ();
use Digest::SHA qw(sha256_base64);
use IO::Compress::Gzip qw(gzip);
use IO::Compress::Zip ();
use Test::Miniapp::Util;

# Two registries must give the same bytes for a package, whenever each packed it.
my $TIME = 1_700_000_000;

# Returns a file's name and its bytes.
sub pack_for {
    my ($language, $package) = @_;
    my %files = %{ $package->{files} // {} };
    my $name  = $package->{name} =~ s{.*/}{}r;

    if ($language eq 'javascript') {
        return ("$name-$package->{version}.tgz",
            tarball('package', %files, 'package.json' => to_json(manifest($package))));
    }

    my $stem = ($name =~ tr/-/_/r) . "-$package->{version}";
    return ("$stem.tar.gz", tarball($stem, %files, 'PKG-INFO' => metadata($package))) if $package->{sdist};
    return ("$stem-py3-none-any.whl", wheel("$stem.dist-info", $package, %files));
}

sub manifest {
    my ($package) = @_;
    return { %$package{ grep { $_ ne 'files' } keys %$package } };
}

sub metadata {
    my ($package) = @_;
    return join '', "Metadata-Version: 2.1\nName: $package->{name}\nVersion: $package->{version}\n",
        map {"Requires-Dist: $_\n"} @{ $package->{requires} // [] };
}

sub tarball {
    my ($top, %files) = @_;
    my $tar = Archive::Tar->new;
    $tar->add_data("$top/$_", $files{$_}, { mode => oct 644, mtime => $TIME }) for sort keys %files;
    gzip(\$tar->write, \my $bytes, Time => $TIME);
    return $bytes;
}

sub wheel {
    my ($info, $package, %files) = @_;
    $files{"$info/METADATA"} = metadata($package);
    $files{"$info/WHEEL"} = "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n";
    $files{"$info/entry_points.txt"} = "[console_scripts]\n$package->{command}\n" if $package->{command};
    $files{"$info/RECORD"}           = join '',
        (map { "$_,sha256=" . (sha256_base64($files{$_}) =~ tr{+/}{-_}r) . ',' . length($files{$_}) . "\n" }
            sort keys %files),
        "$info/RECORD,,\n";

    my ($zip, $bytes);
    for my $name (sort keys %files) {
        my @member = (Name => $name, Time => $TIME);
        $zip ? $zip->newStream(@member) : ($zip = IO::Compress::Zip->new(\$bytes, @member));
        $zip->print($files{$name});
    }
    $zip->close;
    return $bytes;
}

1;
