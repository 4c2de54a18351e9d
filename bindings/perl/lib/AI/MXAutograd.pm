package AI::MXAutograd;

use v5.24;
use warnings;
use experimental 'signatures';

use Exporter              qw(import);
use File::Basename        qw(dirname);
use FFI::Platypus::Buffer qw(grow scalar_to_pointer);

use AI::MXAutograd::AutoGrad;
use AI::MXAutograd::Batches;
use AI::MXAutograd::CachedOp;
use AI::MXAutograd::Debugging qw(detect_anomaly profile profile_table);
use AI::MXAutograd::Function;
use AI::MXAutograd::Loops  qw(cond fori_loop scan while_loop);
use AI::MXAutograd::Native qw(check text_at MXAGGetStatus MXRandomSeed MXSetNumOMPThreads);
use AI::MXAutograd::NDArray;
use AI::MXAutograd::NDArray::Values qw(sizes);
use AI::MXAutograd::NN;
use AI::MXAutograd::NumPy;
use AI::MXAutograd::Optimizer::Adam;
use AI::MXAutograd::Optimizer::AdamW;
use AI::MXAutograd::Optimizer::SGD;
use AI::MXAutograd::Symbol;
use AI::MXAutograd::Transforms qw(checkpoint gradcheck hessian jacobian jit jvp value_and_grad vmap);

our $VERSION   = '0.2.0';
our @EXPORT_OK = qw(
  autograd io nd nn np sym
  checkpoint gradcheck hessian jacobian jit jvp value_and_grad vmap
  cond fori_loop scan while_loop
  detect_anomaly profile profile_table
);

use constant {autograd => 'AI::MXAutograd::AutoGrad', nd => 'AI::MXAutograd::NDArray', sym => 'AI::MXAutograd::Symbol'};
use constant {io       => 'AI::MXAutograd::Batches',  nn => 'AI::MXAutograd::NN',      np  => 'AI::MXAutograd::NumPy'};

sub library_path ($class) { return AI::MXAutograd::Native::library_path() }

sub include_dir ($class) { return dirname AI::MXAutograd::Native::bundled_file('mxautograd.h') }

sub operators ($class) { return AI::MXAutograd::Operator->names }

sub help ($class, $operator) { return AI::MXAutograd::Operator->named($operator)->help }

sub seed ($class, $seed) { return check(MXRandomSeed(sizes(seed => $seed))) }

sub set_num_threads ($class, $count) { return check(MXSetNumOMPThreads(sizes(count => $count))) }

sub status ($class) {
    my @texts  = qw(instruction_set best_instruction_set);
    my @counts = qw(threads live_handles bytes_in_use peak_bytes_in_use bytes_cached system_blocks system_requests);
    my $layout = 'Q' . @texts . ' q' . @counts;
    grow(my $struct, length pack $layout, (0) x (@texts + @counts));
    check(MXAGGetStatus(scalar_to_pointer($struct)));
    my %status;
    @status{@texts, @counts} = unpack $layout, $struct;
    $_ = text_at($_) for @status{@texts};
    return \%status;
}

1;

__END__

=head1 NAME

AI::MXAutograd - arrays and automatic differentiation, to any order

=head1 SYNOPSIS

    use AI::MXAutograd qw(autograd nd);

    my $x = nd->array([1, 2, 3])->attach_grad;
    my $y = autograd->record(sub { ($x * $x + 3 * $x)->sum });
    $y->backward;

    say $y->asscalar;    # 32
    say $x->grad;        # [5 7 9] <3 float32>

=head1 DESCRIPTION

This is the Perl binding of mxautograd, a small C library for arrays, derivatives and neural networks. The library is
built and installed with the module. The environment variable C<MXAUTOGRAD_LIBRARY> names another copy to load instead.

On request, the module exports constants that stand for class names:

=over

=item nd

L<AI::MXAutograd::NDArray> makes arrays, and has every operator.

=item np

L<AI::MXAutograd::NumPy> has the operators that follow NumPy's rules.

=item autograd

L<AI::MXAutograd::AutoGrad> records computations, and gives their gradients.

=item nn

L<AI::MXAutograd::NN> makes layers and losses, and loads saved models. Each is an L<AI::MXAutograd::Module>.

=item io

L<AI::MXAutograd::Batches> makes batches of examples from arrays or files.

=item sym

L<AI::MXAutograd::Symbol> describes a graph without computing it.

=back

It also exports, on request, the functions of L<AI::MXAutograd::Transforms>, L<AI::MXAutograd::Loops> and
L<AI::MXAutograd::Debugging>.

It loads L<AI::MXAutograd::Function>, L<AI::MXAutograd::CachedOp>, L<AI::MXAutograd::Executor> and the three kinds of
L<AI::MXAutograd::Optimizer>.

=head2 Class methods

=over

=item operators

Returns the names of all the operators.

=item help($operator)

Describes an operator, with its inputs and parameters.

=item seed($integer)

Restarts the process's random numbers.

=item set_num_threads($count)

Limits the number of threads that an operator uses.

=item status

Returns a hash that says what the library is using. It has C<live_handles>, C<bytes_in_use>, C<threads> and
C<instruction_set>.

=item library_path, include_dir

Return the library's file and the folder of F<mxautograd.h>, which XS code needs. To such code, an array is a blessed
reference to its C handle.

=back

=head2 Errors and warnings

An error is a C<die> with the library's message and your line. The library's warnings go through C<warn>.

=head2 Processes and threads

After C<fork>, both processes have working copies of everything. The child draws random numbers of its own, and computes
on one thread until it calls C<set_num_threads>.

If you use L<threads>, load this module before you start any thread. An object belongs to the thread that made it, and
is an unblessed reference in any other. To pass an array, use L<Storable>'s C<freeze> and C<thaw>.

A thread does not free the arrays in its global variables if it ends while one of them still holds the recorded graph of
a custom function, or of a sub that C<checkpoint> recomputes.

=head1 LICENSE

See the file F<LICENSE> in the distribution.

=cut
