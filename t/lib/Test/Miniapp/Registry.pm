package Test::Miniapp::Registry;

# A Python index (PEP 503) and an npm registry on one loopback port.
#
#     my $registry = Test::Miniapp::Registry->new;
#     my $server   = start_server(http_config => $registry->directives, ...);
#
# It serves the packages of Test::Miniapp::Registry::Packages, where each is described; "tiny" is
# the simplest, in both languages. It stops when its variable goes out of scope.
#
#     new(basic => 'ada:secret')     answers 401 without these credentials; or bearer => 'token'
#     url(LANGUAGE [, USERINFO])     the index, for "python" or "javascript"
#     directives([USERINFO])         miniapp_registry for both languages
#     address                        host:port
#     requests([PATTERN])            each {method, path, authorization} so far, or how many; only
#                                    those whose path matches PATTERN
#     publish(LANGUAGE, PACKAGE)     adds a package, given as in Packages.pm
#     hold(NAME)                     requests for that package get no answer for now
#     refuse(NAME, STATUS)           they get this status
#     restore(NAME)                  undoes both

use v5.30;
use warnings;

use Digest::SHA qw(sha256_hex sha512);
use File::Basename qw(basename);
use File::Temp ();
use MIME::Base64 qw(encode_base64);
use Scalar::Util qw(weaken);
use Test::Miniapp::Backend;
use Test::Miniapp::Registry::Archives;
use Test::Miniapp::Registry::Packages;
use Test::Miniapp::Util;
use Time::HiRes qw(sleep);

my %INDEX = (python => 'simple', javascript => 'npm');

# Global destruction has no order, and may take the backend's object before ours.
my @registries;
END { $_->DESTROY for grep {defined} @registries }

sub new {
    my ($class, %options) = @_;
    my $self = bless { folder => File::Temp->newdir('miniapp-registry-XXXXXX', TMPDIR => 1), owner => $$ },
        $class;

    $self->{authorization} = 'Basic ' . encode_base64($options{basic}, '') if $options{basic};
    $self->{authorization} = "Bearer $options{bearer}"                     if $options{bearer};
    $self->publish(python     => $_) for Test::Miniapp::Registry::Packages::python();
    $self->publish(javascript => $_) for Test::Miniapp::Registry::Packages::javascript();
    $self->{backend} = Test::Miniapp::Backend->new(sub { $self->answer(@_) });
    weaken($registries[@registries] = $self);
    return $self;
}

sub DESTROY {
    my ($self) = @_;
    local $? = 0;
    my $backend = delete $self->{backend};
    $backend->stop if $backend && $self->{owner} == $$;
    return;
}

sub address {
    my ($self) = @_;
    return $self->{backend}->address;
}

sub url {
    my ($self, $language, $userinfo) = @_;
    return 'http://' . ($userinfo ? "$userinfo\@" : '') . $self->address . "/$INDEX{$language}/";
}

sub directives {
    my ($self, $userinfo) = @_;
    return join '', map { "miniapp_registry $_ " . $self->url($_, $userinfo) . ";\n" } sort keys %INDEX;
}

sub requests {
    my ($self, $pattern) = @_;
    my @all = map { from_json($_) } read_file("$self->{folder}/log") =~ /(.+)\n/g;
    return grep { !$pattern || $_->{path} =~ $pattern } @all;
}

# The state is in files, since each request has a process of its own.
sub path {
    my ($self, $kind, $name) = @_;
    return "$self->{folder}/$kind/" . $name =~ tr{/}{+}r;
}

sub publish {
    my ($self, $language, $package) = @_;
    my $folder = $self->path($INDEX{$language}, $package->{name});
    my ($file, $bytes) = Test::Miniapp::Registry::Archives::pack_for($language, $package);

    write_file("$folder/files/$file", $bytes);
    write_file("$folder/manifests/$file", to_json(Test::Miniapp::Registry::Archives::manifest($package)));
    return;
}

sub hold {
    my ($self, $name) = @_;
    return write_file($self->path(held => $name), '');
}

sub refuse {
    my ($self, $name, $status) = @_;
    return write_file($self->path(refused => $name), $status);
}

sub restore {
    my ($self, $name) = @_;
    return unlink map { $self->path($_ => $name) } qw(held refused);
}

sub answer {
    my ($self, $request) = @_;
    my ($status, $type, $body) = $self->route($request);
    my @challenge = $status == 401 ? ('WWW-Authenticate' => 'Basic realm="registry"') : ();
    return ($status, [ 'Content-Type' => $type // 'text/plain', Connection => 'close', @challenge ],
        $body // "$status\n");
}

sub route {
    my ($self, $request) = @_;
    my $path          = $request->uri->path =~ s/%([[:xdigit:]]{2})/chr hex $1/ger;
    my $authorization = $request->header('Authorization');

    $self->note({ method => $request->method, path => $path, authorization => $authorization });
    return 401 if $self->{authorization} && ($authorization // '') ne $self->{authorization};

    my ($index, $name, $file) = $path =~ m{^/(simple|npm)/((?:@[\w-]+/)?\w[\w.-]*)(?:/-/(\w[\w.-]*)|/)?$}
        or return 404;
    sleep 0.02 while -e $self->path(held => $name);
    if (my $status = read_file($self->path(refused => $name))) {
        return $status;
    }

    my $folder = $self->path($index, $name);
    return 404 if !-e "$folder/files/" . ($file // '');
    return (200, 'application/octet-stream', read_file("$folder/files/$file")) if $file;
    return (200, 'text/html',                project_page($folder))            if $index eq 'simple';
    return (200, 'application/json', packument($folder, $name, $request->header('Host')));
}

sub note {
    my ($self, $entry) = @_;
    open my $log, '>>', "$self->{folder}/log" or return;
    syswrite $log, to_json($entry) . "\n";
    return close $log;
}

sub project_page {
    my ($folder) = @_;
    my @links = map {
        sprintf qq{<a href="-/%s#sha256=%s">%1\$s</a>\n}, basename($_), sha256_hex(read_file($_))
    } glob "$folder/files/*";
    return "<!DOCTYPE html>\n<html><body>\n@links</body></html>\n";
}

sub packument {
    my ($folder, $name, $host) = @_;
    my (%versions, $latest);
    for my $file (map { basename $_ } glob "$folder/files/*") {
        my $manifest = from_json(read_file("$folder/manifests/$file"));
        $manifest->{dist} = {
            tarball   => "http://$host/npm/$name/-/$file",
            integrity => 'sha512-' . encode_base64(sha512(read_file("$folder/files/$file")), ''),
        };
        $latest = $manifest->{version};
        $versions{$latest} = $manifest;
    }
    return to_json({ name => $name, versions => \%versions, 'dist-tags' => { latest => $latest } });
}

1;
