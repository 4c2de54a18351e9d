package AI::MXAutograd::Loops;

use v5.24;
use warnings;
use experimental 'signatures';

use Carp     qw(croak);
use Exporter qw(import);

use AI::MXAutograd::Callback        qw(checked_code counted new_list transform);
use AI::MXAutograd::Handle          qw(NDARRAY handle_of is_a returned);
use AI::MXAutograd::Native          qw(:all);
use AI::MXAutograd::NDArray::Values qw(sizes);
use AI::MXAutograd::Tree            qw(arrays_like filled outline with_arrays);

our @EXPORT_OK = qw(cond fori_loop scan while_loop);

use constant {REVERSE => 2, LENGTH_OF_ROWS => -1};

sub _bound ($name, $value) { return is_a(NDARRAY, $value) ? (0, $value->$*) : (sizes($name, $value), undef) }

sub _next_carry ($outline, @results) {
    croak 'body: expected it to return one value, the carry, got ' . @results if @results != 1;
    return arrays_like($outline, with_arrays($results[0]), 'carry');
}

sub scan ($body, $init, $rows = undef, %options) {
    checked_code('scan', $body);
    my $options = checked_options('scan', \%options, length => undef, reverse => 0);
    my ($length) = defined $options->{length} ? sizes(length => $options->{length}) : LENGTH_OF_ROWS;
    croak "length: expected 0 or more, got $length" if defined $options->{length} && $length < 0;
    my ($carry, @carries)   = outline(with_arrays($init));
    my ($row,   @sequences) = outline(with_arrays($rows));
    my $form;
    my $step = sub (@inputs) {
        my @results = $body->(filled([$carry, $row], @inputs)->@*);
        my @next    = _next_carry($carry, splice @results, 0, 1);
        ($form, my @arrays) = outline(with_arrays(\@results));
        return @next, @arrays;
    };
    my @settings = (scalar @carries, $length, $options->{reverse} ? REVERSE : 0);
    my @outputs =
      transform([$step], sub (@function) { new_list(\&MXAGScan, @function, counted(@carries, @sequences), @settings) });
    return returned(filled([$carry, $form->@*], @outputs)->@*);
}

sub fori_loop ($lower, $upper, $body, $init) {
    checked_code('fori_loop', $body);
    my @bounds = (_bound(lower => $lower), _bound(upper => $upper));
    my ($carry, @arrays) = outline(with_arrays($init));
    my $step = sub ($counter, @inputs) { _next_carry($carry, $body->($counter, filled($carry, @inputs))) };
    return filled($carry,
        transform([$step], sub (@function) { new_list(\&MXAGForLoop, @function, counted(@arrays), @bounds, 0) }));
}

sub while_loop ($condition, $body, $init) {
    checked_code('while_loop', $_) for $condition, $body;
    my ($carry, @arrays) = outline(with_arrays($init));
    my $test = sub (@inputs) { with_arrays([$condition->(filled($carry, @inputs))])->@* };
    my $step = sub (@inputs) { _next_carry($carry, $body->(filled($carry, @inputs))) };
    return filled($carry,
        transform([$test, $step], sub (@functions) { new_list(\&MXAGWhileLoop, @functions, counted(@arrays)) }));
}

sub cond ($condition, $if_true, $if_false, @operands) {
    checked_code('cond', $_) for $if_true, $if_false;
    my $verdict = ref $condition ? $condition : NDARRAY->array($condition ? 1 : 0);
    my $handle  = handle_of(NDARRAY, 'condition', $verdict);
    my ($given, @arrays) = outline(with_arrays(\@operands));
    my $form;
    my @branches = (
        sub (@inputs) {
            ($form, my @results) = outline(with_arrays([$if_true->(filled($given, @inputs)->@*)]));
            return @results;
        },
        sub (@inputs) { arrays_like($form, with_arrays([$if_false->(filled($given, @inputs)->@*)]), 'if_false') },
    );
    my @outputs =
      transform(\@branches, sub (@functions) { new_list(\&MXAGCond, $handle, @functions, counted(@arrays)) });
    return returned(filled($form, @outputs)->@*);
}

1;

__END__

=head1 NAME

AI::MXAutograd::Loops - loops and branches that are compiled once

=head1 SYNOPSIS

    use AI::MXAutograd qw(nd cond fori_loop scan while_loop);

    my ($total, $before) = scan(sub ($sum, $x) { ($sum + $x, $sum) }, 0, nd->array([1, 2, 3]));
    say join ' ', $total->list, $before->list;                                # 6 0 1 3

    say fori_loop(0, 10, sub ($i, $x) { 2 * $x }, 1)->asscalar;               # 1024
    say while_loop(sub ($x) { $x < 100 }, sub ($x) { 3 * $x }, 1)->asscalar;  # 243
    say cond($total > 5, sub { -$total }, sub { $total })->asscalar;          # -6

=head1 DESCRIPTION

L<AI::MXAutograd> exports these functions on request. Each sub that you pass runs only once, on arrays without values,
so that the library can compile it. L<AI::MXAutograd::Transforms> describes that under C<jit>. Gradients of any order
reach the carries, the rows, the operands and the arrays that the subs close over.

A I<carry> is the value that one step of a loop hands to the next. It is an array, or nested references to lists and
hashes of arrays. It must keep its structure, shapes and dtypes. A plain number becomes a float32 array of shape (1).

=over

=item scan($body, $init, $rows, length => undef, reverse => 0)

Runs C<< ($carry, @results) = $body->($carry, $row) >> for each row along the first axis. Returns the last carry, and
then each result stacked. If C<$rows> is undef, C<length> is the number of steps.

=item fori_loop($lower, $upper, $body, $init)

Runs C<< $carry = $body->($i, $carry) >> for each int64 array C<$i> from C<$lower> up to but not including C<$upper>,
and returns the carry. A bound is an integer, or an array that holds one.

=item while_loop($condition, $body, $init)

Runs C<< $carry = $body->($carry) >> while the one element of C<< $condition->($carry) >> is not 0, and returns the
carry. Perl cannot handle a signal until the loop ends.

=item cond($condition, $if_true, $if_false, @operands)

Returns what one of the subs gives for the operands. Both must give the same structure, shapes and dtypes, but only the
chosen one is computed.

=back

=cut
