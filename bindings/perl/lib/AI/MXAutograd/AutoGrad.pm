package AI::MXAutograd::AutoGrad;

use v5.24;
use warnings;
use experimental 'signatures';

use Carp qw(croak);

use AI::MXAutograd::Handle qw(NDARRAY adopt adopt_list describe handle_of handles_of list_of);
use AI::MXAutograd::Native qw(:all);

use constant {RECORDING => 1, TRAINING => 2, RETAIN_GRAPH => 4, CREATE_GRAPH => 8, ZEROS_IF_UNREACHED => 16};
use constant BOTH_MODES => RECORDING | TRAINING;

my %REQUEST_CODE = (null => 0, write => 1, add => 3);

# Modes

sub _section ($code, $mask, $flags) {
    croak 'expected a code reference, got ' . describe($code) if !ref $code;
    my $restore = at_end(\&MXAGAutogradSetMode, BOTH_MODES, MXAGAutogradSetMode($mask, $flags));
    return $code->();
}

sub _flag_if ($condition, $flag) { return $condition ? $flag : 0 }

sub is_recording ($class) { return MXAGAutogradSetMode(0, 0) & RECORDING ? 1 : 0 }

sub is_training ($class) { return MXAGAutogradSetMode(0, 0) & TRAINING ? 1 : 0 }

sub set_is_recording ($class, $flag) {
    return MXAGAutogradSetMode(RECORDING, _flag_if($flag, RECORDING)) & RECORDING ? 1 : 0;
}

sub set_is_training ($class, $flag) {
    return MXAGAutogradSetMode(BOTH_MODES, _flag_if($flag, BOTH_MODES)) & TRAINING ? 1 : 0;
}

sub record ($class, $code, %options) {
    my $training = checked_options('record', \%options, train_mode => 1)->{train_mode};
    return _section($code, BOTH_MODES, RECORDING | _flag_if($training, TRAINING));
}

sub pause ($class, $code, %options) {
    my $training = checked_options('pause', \%options, train_mode => 0)->{train_mode};
    return _section($code, BOTH_MODES, _flag_if($training, TRAINING));
}

sub train_section ($class, $code) { return $class->record($code) }

sub test_section ($class, $code) { return $class->pause($code) }

sub train_mode ($class, $code) { return _section($code, TRAINING, TRAINING) }

sub predict_mode ($class, $code) { return _section($code, TRAINING, 0) }

# Gradients

sub request_code ($request) {
    return $REQUEST_CODE{$request // q{}} // croak 'grad_req: expected null, write or add, got ' . describe($request);
}

sub _one_each ($name, $owners, $count, @items) {
    croak "$name: expected one for each of $count $owners, got " . @items if @items != $count;
    return @items;
}

sub mark_variables ($class, $variables, $gradients, $grad_reqs = 'write') {
    my $handles = handles_of(NDARRAY, 'variables', list_of($variables));
    my $count   = $handles->@*;
    my $buffers = handles_of(NDARRAY, 'gradients', _one_each('gradients', 'variables', $count, list_of($gradients)));
    my @requests =
      ref $grad_reqs ? _one_each('grad_reqs', 'variables', $count, list_of($grad_reqs)) : ($grad_reqs) x $count;
    return check(MXAutogradMarkVariables($count, $handles, [map { request_code($_) } @requests], $buffers));
}

sub _sweep ($heads, $head_grads, $variables, $options) {
    my $handles = handles_of(NDARRAY, 'heads', list_of($heads));
    my $count   = $handles->@*;
    my @seeds =
      defined $head_grads ? _one_each('head gradients', 'heads', $count, list_of($head_grads)) : (undef) x $count;
    my $seeds  = [map { defined ? handle_of(NDARRAY, 'head gradients', $_) : undef } @seeds];
    my $wanted = handles_of(NDARRAY, 'variables', $variables->@*);
    my $flags  = _flag_if($options->{retain_graph}, RETAIN_GRAPH) | _flag_if($options->{create_graph}, CREATE_GRAPH) |
      _flag_if($options->{train_mode}, TRAINING) | _flag_if($options->{zeros_if_unreached}, ZEROS_IF_UNREACHED);
    check(MXAGAutogradBackward($count, $handles, $seeds, scalar $wanted->@*, $wanted, $flags, \my $gradients));
    return adopt_list(NDARRAY, $gradients, scalar $wanted->@*);
}

sub backward ($class, $outputs, $out_grads = undef, $retain_graph = 0, %options) {
    my $options = checked_options('backward', \%options, create_graph => 0, train_mode => 1);
    _sweep($outputs, $out_grads, [], {$options->%*, retain_graph => $retain_graph});
    return;
}

sub compute_gradient ($class, $outputs) { return $class->backward($outputs) }

sub gradients ($class, $heads, $variables, %options) {
    my $options = checked_options(
        'gradients', \%options,
        head_grads         => undef,
        retain_graph       => 0,
        create_graph       => 0,
        train_mode         => 1,
        zeros_if_unreached => 0,
    );
    my @variables = list_of($variables) or croak 'gradients: expected at least one variable';
    my @gradients = _sweep($heads, $options->{head_grads}, \@variables, $options);
    return wantarray ? @gradients : \@gradients;
}

# A new recorded array with the argument's values. Under an outer recording, it keeps the argument's history too.
sub _stand_in ($argument, $is_nested) {
    return $argument->detach->attach_grad if !$is_nested;
    return $argument - $argument->detach->zeros_like->attach_grad('null');
}

sub grad_and_loss ($class, $code, $argnum = undef) {
    return sub (@arguments) {
        my @positions = defined $argnum ? list_of($argnum) : keys @arguments;
        for my $position (@positions) {
            croak 'argnum: expected an index of one of ' . @arguments . ' arguments, got ' . describe($position)
              if ($position // q{}) !~ /\A[0-9]+\z/ || $position >= @arguments;
            handle_of(NDARRAY, "argument $position", $arguments[$position]);
        }
        my $is_nested = $class->is_recording;
        my @outputs   = $class->record(
            sub {
                $_ = _stand_in($_, $is_nested) for @arguments[@positions];
                return $code->(@arguments);
            }
        );
        my $outputs = @outputs == 1 ? $outputs[0] : \@outputs;
        my @grads =
          $class->gradients($outputs, [@arguments[@positions]], create_graph => $is_nested, zeros_if_unreached => 1);
        return \@grads, $outputs;
    };
}

sub grad ($class, $code, $argnum = undef) {
    my $grad_and_loss = $class->grad_and_loss($code, $argnum);
    return sub (@arguments) { return +($grad_and_loss->(@arguments))[0] };
}

sub get_symbol ($class, $array) {
    require AI::MXAutograd::Symbol;
    return adopt('AI::MXAutograd::Symbol', \&MXAutogradGetSymbol, handle_of(NDARRAY, 'get_symbol', $array));
}

1;

__END__

=head1 NAME

AI::MXAutograd::AutoGrad - record a computation and differentiate it, to any order

=head1 SYNOPSIS

    use AI::MXAutograd qw(autograd nd);

    my $x = nd->array([1, 2, 3])->attach_grad;
    autograd->record(sub { $x * $x })->backward;
    say $x->grad;                                  # [2 4 6] <3 float32>

    my $slope = autograd->record(sub {
        my ($dx) = autograd->gradients([$x**3], [$x], create_graph => 1);
        return $dx;
    });
    $slope->backward;
    say $x->grad;                                  # [ 6 12 18] <3 float32>

    my $second = autograd->grad(autograd->grad(sub ($t) { $t**4 }));
    say $second->($x)->[0];                        # [ 12  48 108] <3 float32>

=head1 DESCRIPTION

All of these are class methods. Where one takes a reference to a list of arrays, a single array will do.

=head2 Modes

Each thread has two flags, which are both off at first. While I<recording> is on, the library remembers operators for a
backward pass. While I<training> is on, Dropout and BatchNorm behave as they do in training.

=over

=item record($sub, train_mode => 1), pause($sub, train_mode => 0)

Run C<$sub> with recording on or off, and return what it returns. The flags are restored however it ends, C<die>
included.

=item train_section($sub), test_section($sub)

Run C<$sub> in the same way, with both flags on or both off.

=item train_mode($sub), predict_mode($sub)

Run C<$sub> in the same way, with only the training flag switched on or off.

=item set_is_training($flag), set_is_recording($flag)

Set a flag, and return its previous state. C<set_is_training> switches recording too.

=item is_training, is_recording

Return the state of a flag.

=back

=head2 Gradients

A I<variable> is an array that has a buffer for its gradient. A I<head> is an array from which a backward pass starts.

=over

=item mark_variables(\@variables, \@gradients, $grad_reqs = 'write')

Gives each variable a gradient buffer. The request says what a backward pass does to it: C<write> overwrites it, C<add>
adds to it, and C<null> leaves it alone. Give one request for all the variables, or a list with one for each.

=item backward(\@outputs, \@out_grads = undef, $retain_graph = 0, create_graph => 0, train_mode => 1)

Fills the buffers of the variables that the outputs depend on. An undefined head gradient stands for ones. The graph is
freed unless it is retained.

=item compute_gradient(\@outputs)

Calls C<backward> with its defaults.

=item gradients(\@heads, \@variables, %options)

Returns one gradient for each variable, which may be any recorded array, and touches no buffer. In scalar context it
returns a reference to that list. The options C<head_grads>, C<retain_graph> and C<train_mode> work as in C<backward>.
C<create_graph> makes the results differentiable. A variable that the heads do not depend on is an error, unless you set
C<zeros_if_unreached>.

=item grad_and_loss($sub, $argnum), grad($sub, $argnum)

Return a sub that calls C<$sub> and differentiates its outputs by the arguments at C<$argnum>. That is an index, a
reference to a list of indices, or undef for all. The sub from C<grad_and_loss> returns C<(\@grads, $outputs)>, and the
sub from C<grad> returns C<\@grads>. They nest, and leave the caller's arrays and gradient buffers as they were.

=item get_symbol($array)

Returns the recorded graph behind an array, as an L<AI::MXAutograd::Symbol>.

=back

=cut
