#!/usr/bin/perl
# Counts patterns in lines with Perl's own engine, which shares nothing with PCRE2.
#
# A request is three lines: "lines" or "matches"; the patterns; and the lines. Each of the last two is a list
# of hexadecimal words, each after a letter: "b" if it is bytes, and "u" if it is UTF-8. A "u" pattern is tried
# on the "u" lines. The reply has a line of counts for each pattern, with "e" after a count of matches if the
# line matched but only emptily.
use strict;
use warnings;
no warnings qw(regexp utf8 experimental::vlb);

$| = 1;

sub read_words {
    my @words;
    for (split ' ', scalar <STDIN>) {
        my ($kind, $text) = (substr($_, 0, 1), pack 'H*', substr $_, 1);
        if ($kind eq 'u') {
            utf8::decode($text);
            utf8::upgrade($text);
        }
        push @words, [$kind, $text];
    }
    return @words;
}

# As grep -o: an empty match does not count, and the search goes on from the next character.
sub count_matches {
    my ($regex, $line) = @_;
    my ($count, $found) = (0, 0);
    for (my $from = 0; $from <= length $line;) {
        pos($line) = $from;
        last unless $line =~ /$regex/g;
        $found = 1;
        my $is_empty = $& eq '';
        $count++ unless $is_empty;
        $from = pos($line) + $is_empty;
    }
    return $found && !$count ? '0e' : $count;
}

while (my $mode = <STDIN>) {
    my @patterns = read_words();
    my @lines = read_words();
    for (@patterns) {
        my ($kind, $text) = @$_;
        my $regex = $kind eq 'u' ? qr/(?a)$text/ : qr/(?d)$text/;
        my @own = map { $_->[1] } grep { $_->[0] eq $kind } @lines;
        my @counts = map { $mode eq "matches\n" ? count_matches($regex, $_) : $_ =~ $regex ? 1 : 0 } @own;
        print "@counts\n";
    }
}
