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

=over

=item batches(\@arrays, batch_size => $rows, %options)

Goes over the rows of arrays that all have as many. Nested lists and PDL ndarrays are converted.

    shuffle                 0       each pass has a new order
    seed                            of those orders; by default it follows AI::MXAutograd->seed
    last_batch              keep    if it is not full: keep, discard, pad (with zeros) or roll_over (into the next pass)
    num_parts, part_index   1, 0    cut the rows into runs, and read one of them

=item CSVIter(%options), LibSVMIter(%options), MNISTIter(%options), ImageRecordIter(%options)

The library's readers of files, and their kin, whose batches are data and labels. C<< io->help('CSVIter') >> lists the
options of one. Pictures need a library that was built with C<make IMAGES=system>.

=item next

The arrays of the next batch, or in scalar context a reference to them. They are yours to keep or change. At the end of
a pass it gives nothing, and the call after that starts another pass. C<< <$batches> >> reads as from a file handle.

=item reset, all

Start another pass, as after leaving a loop early; and list references to all the batches that are left in this one.

=item count

How many batches a pass has, or undef if that is not known beforehand.

=item pad, indices

Of the latest batch: how many examples at its end are only there to fill it, and a reference to its examples' rows.

=back

=cut
