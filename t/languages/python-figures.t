#!/usr/bin/perl

# Which of matplotlib's figures become artifacts.

use v5.30;
use warnings;
use utf8;

use MIME::Base64 qw(decode_base64);
use Test::Miniapp;

my $IMPORT = "import matplotlib.pyplot as plt, pandas as pd\n";
my $server = start_server(location => 'miniapp_sessions on; miniapp_preload python matplotlib pandas;');

sub leaves {
    my ($name, $code, $files, %expected) = @_;
    my @session = $expected{session} ? (session => delete $expected{session}) : ();
    my $reply   = $server->run($IMPORT . $code, @session);
    $reply->{files} = join q{ }, sort map { $_->{name} } @{ $reply->{artifacts} // [] };
    has_fields($reply, { ok => true, stderr => '', result => undef, files => $files, %expected }, $name);
    return $reply;
}

my $one = leaves('an open figure', 'plt.plot([1, 2]); x = 1', 'figure-1.png');
like(decode_base64($one->{artifacts}[0]{content}), qr/^\x89PNG/, 'is a PNG');

leaves('each show()', 'plt.plot([1]); plt.show(); plt.plot([2]); plt.show()', 'figure-1.png figure-2.png');
leaves('show(), then close()',   'plt.plot([1]); plt.show(block=False); plt.close()', 'figure-1.png');
leaves('Figure.show()',          'f, _ = plt.subplots(); f.show()',                   'figure-1.png');
leaves('a saved figure',         'plt.plot([1]); plt.savefig("a.svg"); plt.show()',   'a.svg');
leaves('saved, and last',        'f, _ = plt.subplots(); f.savefig("a.png"); f',      'a.png');
leaves('saved, then drawn anew', 'plt.plot([1]); plt.savefig("a.png"); plt.clf(); plt.plot([2])', 'a.png figure-1.png');
leaves('a closed figure',        'plt.plot([1]); plt.close()',                        '');
leaves('a blank figure',         'plt.figure(); pd.DataFrame({"a": [1]}).plot()',     'figure-1.png');
leaves('an array of axes',       'pd.DataFrame({"a": [1], "b": [2]}).hist()',         'figure-1.png');
leaves('one outside pyplot',     'plt.Figure().subplots()',                           'figure-1.png');
leaves('another backend', 'import matplotlib; matplotlib.use("Agg"); plt.plot([1]); plt.show()', 'figure-1.png');
leaves('another folder',  'import os; os.chdir("/tmp"); plt.plot([1])', 'figure-1.png');
leaves('another result',  'plt.plot([1]); [1, 2]', 'figure-1.png', result => [ 1, 2 ]);
leaves('an error',        'plt.plot([1]); 1 / 0',  'figure-1.png', ok => false, error => qr/ZeroDivision/);
leaves('a figure that cannot be drawn', 'plt.title("$\\\\nosuch$")', '', ok => false, error => qr/nosuch/);
leaves(
    'saved after show()',
    'plt.plot([1]); plt.show(); plt.savefig("a.png"); bool(plt.imread("a.png").min() < 1)',
    'a.png', result => true
);
leaves(
    'a name that is taken',
    'open("figure-1.png", "w").close(); plt.plot([1])',
    'figure-1.png figure-2.png',
    'artifacts.0.size' => 0
);
leaves(
    'a name that is taken later',
    'f, _ = plt.subplots(); f.show(); plt.subplots(); plt.savefig("figure-1.png")',
    'figure-1.png figure-2.png'
);

my %ELSEWHERE = (
    'another folder' => 'plt.savefig("/tmp/c.png")',
    'memory'         => 'import io; plt.savefig(io.BytesIO())',
    'a removed file' => 'import os; plt.savefig("a.png"); os.remove("a.png")',
);
for my $place (sort keys %ELSEWHERE) {
    leaves("saved to $place", "plt.plot([1]); $ELSEWHERE{$place}; plt.show()", 'figure-1.png');
}
leaves('saved elsewhere after show()', 'plt.plot([1]); plt.show(); plt.savefig("/tmp/c.png")', 'figure-1.png');
leaves('saved here and elsewhere', 'plt.plot([1]); plt.savefig("a.png"); plt.savefig("/tmp/c.png")', 'a.png');
leaves('saved without an extension', 'import pathlib; plt.plot([1]); plt.savefig(pathlib.Path("a"))', 'a.png');
leaves('saved to an open file',      'with open("a.png", "wb") as f: plt.plot([1]); plt.savefig(f)',  'a.png');
leaves('saved as a page',            <<~'END',                                                        'a.pdf');
    from matplotlib.backends.backend_pdf import PdfPages
    with PdfPages("a.pdf") as pages:
        plt.plot([1]); pages.savefig()
    END
leaves('saved as an animation', <<~'END', 'a.gif');
    from matplotlib.animation import FuncAnimation
    FuncAnimation(plt.figure(), lambda n: plt.plot([n]), frames=2).save("a.gif", writer="pillow")
    END

# matplotlib warns of each glyph that it lacks.
leaves('accents and CJK', <<~'END', 'a.pdf a.png a.svg');
    plt.style.use("ggplot")
    plt.bar(["Zürich", "東京", "서울", "销售"], [1, 2, 3, 4])
    plt.title("売上 été", weight="bold", family="serif")
    for kind in "png", "svg", "pdf":
        plt.savefig("a." + kind)
    END

leaves('a session',        'figure, axes = plt.subplots()', 'figure-1.png', session => 's');
leaves('has no leftovers', 'None',                          '',             session => 's');
leaves('numbers on',       'import os; os.remove("figure-1.png"); plt.plot([1])', 'figure-2.png', session => 's');
leaves('and shows again',  'axes.plot([1]); figure',        'figure-3.png', session => 's');

for my $preload ('', 'miniapp_preload python numpy;') {
    $server = start_server(location => $preload);
    has_fields($server->run('import sys; "matplotlib" in sys.modules'), { result => false }, 'not loaded unasked');
    leaves("the data libraries, with '$preload'", <<~'END', 'a.xlsx figure-1.png');
        import scipy.optimize, scipy.stats
        pd.DataFrame({"p": scipy.stats.norm.cdf([0, 1])}).to_excel("a.xlsx")
        pd.read_excel("a.xlsx").plot(title="東京")
        END
}

has_fields($server->run(<<~'END'), { ok => true, stderr => '' }, 'a run finds the list of fonts made');
    import logging
    logging.basicConfig(level=logging.INFO)
    import matplotlib.font_manager
    END

done_testing;
