# Writes rows with HBase's calls, and asks about them with LemonTable's. It needs Apache Thrift's library.
#
#   mkdir gen && thrift -r --gen perl -out gen proto/lemon.thrift
#   perl -I gen docs/examples/thrift/people.pl [PORT]

use v5.36;

use Thrift::BinaryProtocol;
use Thrift::FramedTransport;
use Thrift::Socket;
use hbase::Types;
use lemon::Lemon;

my %people = (
  U1 => {'Info:City' => 'Shenzhen', 'Info:Age' => 28},
  U2 => {'Info:City' => 'Shenzhen', 'Info:Age' => 41, 'Info:Married' => 'true'},
  U3 => {'Info:City' => 'Guangzhou', 'Info:Age' => 33},
  U4 => {'Info:City' => 'Beijing', 'Info:Age' => 25},
);

my $socket = Thrift::Socket->new('127.0.0.1', $ARGV[0] // 9090);
$socket->setRecvTimeout(60_000);
my $transport = Thrift::FramedTransport->new($socket);
my $client = lemon::LemonClient->new(Thrift::BinaryProtocol->new($transport));
$transport->open;

unless (grep { $_ eq 'people' } $client->getTableNames->@*) {
  $client->createTable('people', [hbase::ColumnDescriptor->new({name => 'Info'})]);
}
for my $key (sort keys %people) {
  my $cells = $people{$key};
  my @mutations = map { hbase::Mutation->new({column => $_, value => $cells->{$_}}) } keys %$cells;
  $client->mutateRow('people', $key, \@mutations, {});
}

say $client->count('people', 'City:Shenzhen'), ' in Shenzhen';

my $query = lemon::TQuery->new({query => 'City:(Shenzhen OR Guangzhou) AND NOT Married', limit => 1});
do {
  my $page = $client->query('people', $query);
  say $_->row, ' is ', $_->columns->{'Info:Age'}->value for $page->rows->@*;
  $query->cursor($page->cursor);
} while ($query->cursor ne '');

eval { $client->count('people', 'Ctiy:Shenzhen') };
say $@->message if $@ isa hbase::IllegalArgument;

$transport->close;
