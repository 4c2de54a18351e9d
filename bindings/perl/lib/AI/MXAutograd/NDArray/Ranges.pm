package AI::MXAutograd::NDArray::Ranges;

use v5.24;
use warnings;
use experimental 'signatures';

# Recognises a call of `slice` that was written for AI::MXNet. There, $x->slice([0, 1], [1, 2]) is rows 0 to 1 and
# columns 1 to 2. Here the lists are the operator's `begin` and `end`, so the same call would give one element.

use Carp       qw(carp croak);
use Exporter   qw(import);
use List::Util qw(all);

use AI::MXAutograd::Handle qw(list_of);

our @EXPORT_OK = qw(check_not_ranges);

sub _is_whole_axis ($item) { return !ref $item && ($item // q{}) eq 'X' }

sub _is_range ($item) {
    my @bounds = list_of($item);
    return _is_whole_axis($item) || @bounds && @bounds <= 3 && all { !ref && ($_ // q{}) =~ /\A-?[0-9]+\z/ } @bounds;
}

# The item of `at` that selects the same. In AI::MXNet, one number keeps its axis.
sub _item_of_at ($range) {
    return q{':'} if _is_whole_axis($range);
    my ($first, $final) = list_of($range);
    $final //= $first;
    return sprintf q{'%d:%s'}, $first, $final == -1 ? q{} : $final + 1;
}

sub check_not_ranges ($array, @arguments) {
    croak 'slice: expected begin and end; in place of AI::MXNet\'s list of lists, give at(...) one list of positions '
      . 'for each axis'
      if @arguments == 1 && ref $arguments[0] eq 'ARRAY' && ref $arguments[0][0];
    return if !@arguments || !all { _is_range($_) } @arguments;
    return if @arguments > 1 && @arguments != $array->ndim;

    my $advice = q{for AI::MXNet's inclusive ranges, write at(} . join(', ', map { _item_of_at($_) } @arguments) . ')';
    croak "slice: expected begin and end; $advice"
      if @arguments == 1 || @arguments > 3 || grep { _is_whole_axis($_) } @arguments;
    carp "slice: read as begin and end, which you can name to be rid of this warning; $advice";
    return;
}

1;
