package AI::MXAutograd::Function;

use v5.24;
use warnings;
use experimental 'signatures';

use Carp qw(croak);

use AI::MXAutograd::AutoGrad;
use AI::MXAutograd::Callback qw(guarded poke release_callback);
use AI::MXAutograd::Handle   qw(NDARRAY adopt_list handle_of handles_of list_of returned);
use AI::MXAutograd::Native   qw(:all);
use AI::MXAutograd::NDArray;

my $in_use = \%AI::MXAutograd::Handle::FUNCTIONS_IN_USE;    ## no critic (ProhibitPackageVars)

# A closure belongs to one interpreter, so each thread makes its own.
my $on_backward;

sub CLONE ($class) {
    undef $on_backward;
    return;
}

sub new ($class, %fields) { return bless {%fields}, $class }

sub forward ($self, @) { croak ref($self) . ' has no forward method' }

sub backward ($self, @) { croak ref($self) . ' has no backward method' }

sub save_for_backward ($self, @arrays) {
    croak 'save_for_backward is for use in forward' if !$self->{_saved};
    $self->{_saved}->@* = @arrays;
    return;
}

sub saved_tensors ($self) { return ($self->{_saved} // croak 'saved_tensors is for use in backward')->@* }

sub _store_gradients ($self, $destination, $count, @gradients) {
    my $name = ref($self) . '::backward';
    croak "$name: expected a gradient or undef for each of $count inputs, got " . @gradients if @gradients != $count;
    for my $position (grep { defined $gradients[$_] } keys @gradients) {
        check(MXShallowCopyNDArray(handle_of(NDARRAY, $name, $gradients[$position]), \my $copy));
        poke($destination + $position * POINTER_BYTES, pack 'Q', $copy);
    }
    return;
}

sub _run_backward ($output_count, $output_grads, $saved_count, $saved, $input_count, $input_grads, $context) {
    my $self  = $in_use->{$context};
    my @grads = adopt_list(NDARRAY, $output_grads, $output_count);
    local $self->{_saved} = [adopt_list(NDARRAY, $saved, $saved_count)];

    my $run = sub {
        $self->_store_gradients($input_grads, $input_count, map { list_of($_) } $self->backward(@grads));
    };
    return guarded($run);
}

sub _callbacks () {
    $on_backward //= [address_of_closure('(int,opaque,int,opaque,int,opaque,opaque)->int', \&_run_backward)];
    return $on_backward->[0], release_callback();
}

sub call ($self, @inputs) {
    $self = $self->new if !ref $self;
    my @lists    = handles_of(NDARRAY, ref($self) . ': input', @inputs);
    my $training = AI::MXAutograd::AutoGrad->is_training;
    local $self->{_saved} = [];
    my @results =
      map { list_of($_) } AI::MXAutograd::AutoGrad->pause(sub { $self->forward(@inputs) }, train_mode => $training);
    push @lists, handles_of(NDARRAY, ref($self) . '::forward', @results);
    push @lists, handles_of(NDARRAY, 'save_for_backward',      $self->saved_tensors);

    state $calls = 0;
    my $context = ++$calls;
    $in_use->{$context} = $self;
    local $@ = undef;
    my $status = MXAGCustomFunctionRecord((map { (scalar $_->@*, $_) } @lists), _callbacks(), $context, \my $outputs);
    delete $in_use->{$context} if $status;
    check($status);
    return returned(adopt_list(NDARRAY, $outputs, scalar @results));
}

1;

__END__

=head1 NAME

AI::MXAutograd::Function - a function with a gradient of your own

=head1 SYNOPSIS

    use AI::MXAutograd qw(autograd nd);

    package Cube {
        use parent 'AI::MXAutograd::Function';

        sub forward ($self, $x) {
            $self->save_for_backward($x);
            return $x**3;
        }

        sub backward ($self, $dy) {
            my ($x) = $self->saved_tensors;
            return 3 * $x**2 * $dy;
        }
    }

    my $x = nd->array([1, 2])->attach_grad;
    autograd->record(sub { Cube->call($x) })->backward;
    say $x->grad;    # [ 3 12] <2 float32>

=head1 DESCRIPTION

A subclass defines two methods:

=over

=item forward(@inputs)

Returns the outputs. It runs with recording off.

=item backward(@output_grads)

Takes a gradient for each output, which is undef if that output was not used. Returns a gradient for each input, or
undef to stop one. If it is made of operators, the function is differentiable to any order. If it dies, the caller of
the backward pass gets that same exception.

=back

It inherits these:

=over

=item new(%fields)

Makes a hash with those fields. One object may be called any number of times.

=item call(@inputs)

Runs and records the function. Called on the class, it makes an object first.

=item save_for_backward(@arrays), saved_tensors

Carry arrays from one call's C<forward> to its C<backward>. A saved input or output comes back with its history, and any
other array as a constant. Do not keep an output in the object itself: the two would keep each other alive.

=back

=cut
