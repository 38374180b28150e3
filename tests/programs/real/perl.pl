# Regular expressions, a loaded extension, a handler that dies out of a blocked call, fork and threads.
use v5.36;
use Digest::SHA qw(sha256_hex);
use Time::HiRes qw(ualarm);
use threads;

my %counts;
my $text = join ' ', map { sprintf '%x', $_ * 7919 % 10007 } 1 .. 5000;
$counts{$1}++ while $text =~ /\b([a-f]\w*)/g;
say sha256_hex( map {"$_=$counts{$_}"} sort keys %counts );

local $SIG{ALRM} = sub { die "woken\n" };
eval { ualarm 10_000; sleep 1 while 1; 1 } or print $@;

my $child = open( my $from_child, '-|' ) // die "cannot fork: $!";
exec 'echo', 'from the child' unless $child;
print <$from_child>;
close $from_child or die "the child failed: $?";

say $_->join for map { threads->create( sub ($n) { length 'x' x $n }, $_ ) } 1 .. 3;
