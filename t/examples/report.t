#!/usr/bin/perl

# The report app: files as people save them give the figures of the clean sample.

use v5.30;
use utf8;
use warnings;

use Encode qw(decode encode);
use File::Find qw(find);
use MIME::Base64 qw(decode_base64 encode_base64);
use Test::Miniapp;
use Text::ParseWords qw(parse_line);

my %app;
find({ no_chdir => 1, wanted => sub { $app{s{^examples/}{}r} = read_file($_) if -f } }, 'examples/apps/report');

my $server = start_server(
    http_config => 'miniapp_limit time=60s cpu=60s;',
    location    => 'miniapp_root @ROOT@/apps; miniapp_preload python matplotlib.pyplot openpyxl dateutil.parser;',
    files       => \%app,
);
my @APP = (uri => '/mini-apps/report/exec');

my $SAMPLE = decode('UTF-8', $app{'apps/report/samples/orders.csv'});
my ($HEADER, @ORDERS) = map { [ parse_line(',', 0, $_) ] } split /\n/, $SAMPLE;

my (%by_product, %by_month, $sum);
for my $order (@ORDERS) {
    my ($date, undef, $product, undef, $amount) = @$order;
    $_ += $amount for $by_product{$product}, $by_month{ substr $date, 0, 7 }, $sum;
}
$_ = sprintf '%.2f', $_ for values %by_product, values %by_month, $sum;

sub given_file {
    my ($bytes, $name) = @_;
    return { name => $name // 'my file (2).csv', content => encode_base64($bytes), encoding => 'base64' };
}

sub run_report {
    my ($bytes, %params) = @_;
    my @files = defined $bytes ? given_file($bytes) : ();
    my $reply = $server->run(undef, @APP, script => 'report.py', files => \@files, params => \%params);
    diag $reply->{error}, $reply->{stderr} if !$reply->{ok};
    return $reply;
}

sub report { my (@arguments) = @_; return run_report(@arguments)->{result} }

sub totals {
    my ($result) = @_;
    my $key = $result->{summary}{columns}[0] // return $result;
    return { map { ($_->{$key} => sprintf '%.2f', $_->{Total}) } $result->{summary}{rows}->@* };
}

sub notes { my ($result) = @_; return join "\n", $result->{notes}->@* }

# The sample's lines, each order changed by a function of (date, region, product, units, amount).
sub lines {
    my ($separator, $change) = @_;
    return map {
        join $separator, map { index($_, $separator) < 0 ? $_ : qq{"$_"} } @$_
    } $HEADER, map { [ $change->(@$_) ] } @ORDERS;
}

sub text { my (@lines) = @_; return join '', map {"$_\r\n"} @lines }

sub money {
    my ($amount, $thousands, $mark) = @_;
    return $amount =~ s/(\d)(\d{3})\./$1_$2./r =~ s/\./$mark/r =~ s/_/$thousands/r;
}

sub spelled {
    my ($date, $format) = @_;
    my ($year, $month, $day) = split /-/, $date;
    my %parts = (Y => $year, m => $month, d => $day, B => (qw(Januar Februar März April Mai Juni))[ $month - 1 ]);
    return $format =~ s/%(.)/$parts{$1}/gr;
}

sub is_clean {
    my ($name, $bytes) = @_;
    my $result = report($bytes, groupBy => 'Date');
    is_deeply [ totals($result), $result->{source}{rowCount}, $result->{ambiguities} ],
        [ \%by_month, scalar @ORDERS, [] ], $name
        or diag explain $result;
    return $result;
}

subtest 'the sample' => sub {
    my $reply = run_report(undef, groupBy => 'Product');
    is_deeply totals($reply->{result}), \%by_product, 'totals';
    has_fields($reply->{result}, { value => 'Amount', notes => [], ambiguities => [] }, 'nothing to remark');
    is_deeply [ map { $_->{type} } $reply->{result}{columns}->@* ], [qw(date text text number number)], 'types';
    is_deeply [ map { $_->{name} } $reply->{artifacts}->@* ], [qw(chart.png report.xlsx)], 'artifacts';
    like decode_base64($reply->{artifacts}[0]{content}), qr/\A\x89PNG/, 'the chart is a PNG';
    is $server->submit(undef, @APP, script => 'summary.py')->status, 404, 'a module is no script';
};

subtest 'separators, encodings, numbers and dates' => sub {
    my @german = lines(';', sub { (spelled($_[0], '%d.%m.%Y'), @_[ 1 .. 3 ], money($_[4], '.', ',') . ' €') });
    my $result = is_clean('German, in Windows-1252', encode('cp1252', text('Umsatz, netto', '', @german)));
    like notes($result), qr/Windows-1252\. If "[^"]*€" on line 4/, 'the encoding is a guess, and says so';

    my @books = lines(',', sub {
        (spelled($_[0], '%m/%d/%Y 1:05 PM'), @_[ 1 .. 3 ], ('$' . money($_[4], ',', '.')) =~ s/^\$-(.*)/(\$$1)/r);
    });
    is_clean('American accounts, with a byte order mark', encode('UTF-8', "\x{feff}" . text(@books)));

    my @tabs = lines("\t", sub { (spelled($_[0], '%d. %B %Y'), @_[ 1 .. 3 ], money($_[4], "\x{202f}", ',')) });
    is_clean('tabs and month names, in UTF-16', encode('UTF-16LE', "\x{feff}" . text(@tabs)));

    my @bars = lines('|', sub { (spelled($_[0], '%Y%m%d'), @_[ 1 .. 3 ], money($_[4], q{'}, '.') =~ s/-(.*)/$1-/r) });
    is_clean('a sep= line, in UTF-16 without a mark', encode('UTF-16BE', text('sep=|', @bars)));
};

subtest 'rows that are not data' => sub {
    my ($header, @rows) = lines(',', sub { ('', @_) });
    $header = ",$header,Amount,";
    $rows[0] .= ',7,late';
    splice @rows, 20, 0, '', ',,,,,', $header;
    my @above  = ('Orders', 'Exported,2024-07-01', '', ',Order,Order,Order,Sales,Sales');
    my @below  = (",Total,,,,$sum", '', 'Printed by the shop');
    my $result = report(encode('UTF-8', text(@above, $header, ',,,,pcs,EUR', @rows, @below)), value => 'Amount', groupBy => 'Product');
    is_deeply totals($result), \%by_product, 'totals';
    is $result->{source}{headerLine}, 5, 'the header';
    like notes($result), qr/\Q$_/, $_ for (
        'above the table: line 1 ("Orders"), line 2', 'units: line 6', 'the header: line 29', 'a total: line 58',
        'footer: line 60', 'is called "Amount (2)"', 'Column 8 has no name',
    );
};

subtest 'an ambiguous file' => sub {
    my $file   = "Date,Amount\n01/02/2024,1.234\n03/04/2024,2.500\n";
    my $result = report($file);
    is_deeply totals($result), { '2024-02' => '1.23', '2024-04' => '2.50' }, 'is read one way';
    is_deeply [ map { [ $_->@{qw(param column line value used)} ] } $result->{ambiguities}->@* ],
        [ [ 'decimal', 'Amount', 2, '1.234', '.' ], [ 'dateOrder', 'Date', 2, '01/02/2024', 'dmy' ] ], 'which is reported';
    like $result->{ambiguities}[1]{message}, qr/1 February 2024 or 2 January 2024/, 'with both readings';

    $result = report($file, dateOrder => 'mdy', decimal => ',');
    is_deeply [ totals($result), $result->{ambiguities} ], [ { '2024-01' => '1234.00', '2024-03' => '2500.00' }, [] ],
        'params settle it';
};

subtest 'odd and unreadable cells' => sub {
    my $reply = run_report("=Who,Amount\n=1+1,4\n=1+1,about 5\n=1+1,\n\$\\nonsense{\$,2\nTotal Wine,3\ntotal wine,6\nx,1\n");
    is_deeply totals($reply->{result}), { '=1+1' => '4.00', '$\nonsense{$' => '2.00', 'Total Wine' => '9.00', x => '1.00' },
        'labels stay as they are, and the chart takes none for mathtext';
    like notes($reply->{result}), qr/\Q$_/, $_
        for 'not numbers, which count as empty: line 3 ("about 5")', 'leaves out: line 4', '"Total Wine" = "total wine"';

    my $cells = $server->run(<<~'END', @APP, files => [ $reply->{artifacts}[1] ])->{result};
        import openpyxl
        book = openpyxl.load_workbook("/tmp/inputs/report.xlsx")
        cells = [cell for sheet in book for row in sheet for cell in row]
        [sorted({cell.data_type for cell in cells}), [cell.value for cell in book["Summary"][3]]]
        END
    is_deeply $cells, [ [qw(n s)], [ '=1+1', 3, 4, 4, 4, 4 ] ], 'the spreadsheet has the figures, and no formula';
};

subtest 'a workbook' => sub {
    my $book = decode_base64($server->run(<<~'END', @APP)->{artifacts}[0]{content});
        import csv, datetime, openpyxl
        header, *orders = csv.reader(open("/tmp/inputs/orders.csv", encoding="utf-8"))
        book = openpyxl.Workbook()
        book.active.append(["Read me first"])
        sheet = book.create_sheet("Orders")
        for row in ["Orders"], [], [None, *header]:
            sheet.append(row)
        for n, (day, *rest, amount) in enumerate(orders):
            typed = datetime.date.fromisoformat(day), *rest, float(amount)
            sheet.append([None, *(typed if n % 2 else (day, *rest, amount))])
        sheet.append([None, "Total", None, None, None, "=SUM(F4:F51)"])
        other = book.create_sheet("Costs")
        for row in ["Item", "Cost"], ["Rent", 1.234]:
            other.append(row)
        book.save("book.xlsx")
        END
    my $result = report($book, groupBy => 'Date');
    is_deeply totals($result), \%by_month, 'with a cover sheet, a title, and numbers and dates as text';
    is_deeply [ map { $_->@{qw(param used)} } $result->{ambiguities}->@* ], [qw(sheet Orders)], 'has two tables';
    like notes($result), qr/no saved result.*line 52/, 'and a formula that was never calculated';

    $result = report($book, sheet => 'Costs');
    is_deeply [ totals($result), $result->{ambiguities} ], [ { Rent => '1.23' }, [] ], 'the other sheet';
    like report(substr $book, 0, 999)->{error}, qr/damaged/, 'cut short';
};

for my $case (
    [ qr/nothing in this file/,              '' ],
    [ qr/no rows of data/,                   "Region,Amount\n" ],
    [ qr/^Line 2 has a quotation mark/,      qq{Region,Amount\n"North,1\nSouth,2\n} ],
    [ qr/old xls file/,                      "\xD0\xCF\x11\xE0\xA1\xB1" ],
    [ qr/neither a CSV nor an xlsx/,         join '', map {chr} 1 .. 255 ],
    [ qr/^Line 2 is not utf-8 text/,         "a,b\n\xE9,1\n", encoding => 'utf-8' ],
    [ qr/no column of numbers named "Date"/, undef, value   => 'Date' ],
    [ qr/"decimal" must be "\." or ","/,     undef, decimal => 'comma' ],
    [ qr/No file named/,                     undef, file    => '../../opt/scripts/report.py' ],
    )
{
    my ($sentence, @request) = @$case;
    like report(@request)->{error}, $sentence, "refused: $sentence";
}

done_testing;
