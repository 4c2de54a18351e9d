package AI::MXAutograd::Batches;

use v5.24;
use warnings;
use experimental 'signatures';

use parent 'AI::MXAutograd::Handle';

use Carp      qw(croak);
use Sub::Util qw(set_subname);
use Symbol    qw(qualify_to_ref);

use AI::MXAutograd::Handle qw(NDARRAY adopt adopt_list is_a list_of);
use AI::MXAutograd::Native qw(:all);
use AI::MXAutograd::NDArray;
use AI::MXAutograd::Operator;

use overload
  '<>'     => sub ($self, @) { wantarray ? $self->all : scalar $self->next },
  fallback => 1;

sub _free ($self) { return MXDataIterFree($self->$*) }

sub batches ($class, $arrays, %options) {
    my @arrays = map { is_a(NDARRAY, $_) ? $_ : NDARRAY->array($_) } list_of($arrays);
    $options{shuffle} = $options{shuffle} ? 1 : 0;
    return adopt(
        $class,
        \&MXAGDataIterCreateFromArrays,
        scalar @arrays,
        [map { $_->$* } @arrays],
        AI::MXAutograd::Operator::encode({}, \%options)
    );
}

sub _kinds () {
    state $kinds = do {
        check(MXListDataIters(\my $count, \my $handles));
        +{map { $_->{name} => $_ } map { AI::MXAutograd::Operator->of_iterator($_) } pointers_at($handles, $count)};
    };
    return $kinds;
}

for my $kind (values _kinds()->%*) {
    *{qualify_to_ref($kind->{name})} = set_subname $kind->{name}, sub ($class, @options) {
        my (undef, $named) = $kind->parse(@options);
        return adopt($class, \&MXDataIterCreateIter, $kind->{handle}, $kind->encode($named));
    };
}

sub help ($class, $kind) {
    return (_kinds()->{$kind} // croak "help: expected one of @{[sort keys _kinds()->%*]}, got '$kind'")->help;
}

## no critic (ProhibitBuiltinHomonyms)

sub reset ($self) { return check(MXDataIterBeforeFirst($self->$*)) }

sub next ($self) {
    check(MXDataIterNext($self->$*, \my $has_batch));
    return $self->reset if !$has_batch;
    check(MXAGDataIterGetArrays($self->$*, \my $count, \my $handles));
    my @arrays = adopt_list(NDARRAY, $handles, $count);
    return wantarray ? @arrays : \@arrays;
}

## use critic

sub all ($self) {
    my @batches;
    while (my $batch = $self->next) { push @batches, $batch }
    return @batches;
}

sub count ($self) {
    check(MXAGDataIterGetLength($self->$*, \my $count));
    return $count < 0 ? undef : $count;
}

sub pad ($self) {
    check(MXDataIterGetPadNum($self->$*, \my $pad));
    return $pad;
}

sub indices ($self) {
    check(MXDataIterGetIndex($self->$*, \my $indices, \my $count));
    return [unpack 'Q*', peek($indices, $count * INT64_BYTES)];
}

1;

__END__

=head1 NAME

AI::MXAutograd::Batches - batches of examples, from arrays or files

=head1 SYNOPSIS

    use AI::MXAutograd qw(io nd);

    my $batches = io->batches([nd->arange(0, 6)->reshape(3, 2), [7, 8, 9]], batch_size => 2);
    while (my ($x, $y) = $batches->next) {
        say join(' ', $x->list), ' | ', join(' ', $y->list);    # 0 1 2 3 | 7 8
    }                                                           # 4 5 | 9

=head1 DESCRIPTION

The constant C<io> names this class. Its objects give the examples of a data set a batch at a time. One trip through all
the examples is a I<pass>.

=head2 Making batches

=over

=item batches(\@arrays, batch_size => $rows, %options)

Cuts arrays into batches of rows. All the arrays must have the same number of rows. Nested lists and PDL ndarrays are
converted.

With C<shuffle>, each pass has a new order. The orders follow from the option C<seed>, or without it from
C<< AI::MXAutograd->seed >>.

C<last_batch> says what happens to a last batch that is not full. C<keep>, the default, leaves it shorter, and
C<discard> drops it. C<pad> fills it with zeros, and C<roll_over> fills it from the next pass.

C<num_parts> cuts the rows into that many runs, and C<part_index> says which run to read, counting from 0.

=item CSVIter(%options), LibSVMIter(%options), MNISTIter(%options), ImageRecordIter(%options)

Read batches of data and labels from files, as do the library's other iterators. C<< io->help('CSVIter') >> lists the
options of one. To read pictures, you need a library that was built with C<make IMAGES=system>.

=back

=head2 Reading batches

=over

=item next

Returns the arrays of the next batch, or in scalar context a reference to them. They are yours to keep or change. At the
end of a pass it returns nothing, and the call after that starts another pass. C<< <$batches> >> reads batches as it
would read lines from a file handle.

=item reset

Starts another pass. Call it after you leave a loop early.

=item all

Returns a reference to each batch that is left in this pass.

=item count

Returns the number of batches in a pass, or undef if that is not known beforehand.

=item pad

Returns how many examples at the end of the latest batch are there only to fill it.

=item indices

Returns a reference to a list with the row of each example in the latest batch.

=back

=cut
