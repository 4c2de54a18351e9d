package AI::MXAutograd::Transforms;

use v5.24;
use warnings;
use experimental 'signatures';

use Carp     qw(croak);
use Exporter qw(import);

use AI::MXAutograd::Arithmetic ();
use AI::MXAutograd::AutoGrad;
use AI::MXAutograd::Callback
  qw(address_of checked_code counted new_list on_callers_arrays poke release_callback transform);
use AI::MXAutograd::Handle qw(NDARRAY describe handle_of handles_of is_a list_of returned);
use AI::MXAutograd::Jit    qw(jit);
use AI::MXAutograd::Native qw(:all);
use AI::MXAutograd::Tree   qw(arrays_like filled leaves outline with_arrays);

our @EXPORT_OK = qw(checkpoint gradcheck hessian jacobian jit jvp value_and_grad vmap);

use constant AUTOGRAD => 'AI::MXAutograd::AutoGrad';
use constant {NO_AXIS => -2**31, AXES_LAYOUT => 'i x![Q] Q Q'};

my %MODE_CODE = (cheaper => 0, forward => 1, reverse => 2);

# $code as a function of the arrays in its arguments. It leaves the outline of its results in $form.
sub _flat ($code, $outline, $form) {
    return sub (@inputs) {
        ($form->$*, my @results) = outline([$code->(filled($outline, @inputs)->@*)]);
        return @results;
    };
}

sub checkpoint ($code) {
    checked_code('checkpoint', $code);
    return sub (@arguments) {
        return returned($code->(@arguments)) if !AUTOGRAD->is_recording || MXAGIsCapturing();
        my ($outline, @arrays) = outline(\@arguments);
        my $run     = on_callers_arrays(_flat($code, $outline, \my $form), @arrays);
        my @results = transform(
            [$run],
            sub ($function, $context) {
                new_list(\&MXAGCheckpoint, counted(@arrays), $function, release_callback(), $context);
            },
            is_kept => 1
        );

        # The graph keeps $form, where an object among the results could hold that very graph.
        my $whole = filled($form, @results);
        undef $form;
        return returned($whole->@*);
    };
}

# vmap

sub _check_axes ($name, $axes) {
    for my $axis (grep { defined } list_of($axes)) {
        croak "$name: expected axes or undef, got " . describe($axis) if ref $axis || $axis !~ /\A-?[0-9]{1,9}\z/;
    }
    return $axes;
}

# Writes a struct MXAGAxes for the arrays in @values at $address. Returns what that points to, which must outlast it.
sub _write_axes ($address, $option, $noun, $axes, @values) {
    croak "$option: expected an axis for each of " . @values . " ${noun}s, got " . $axes->@*
      if ref $axes && $axes->@* != @values;
    my (@axes, @names);
    for my $position (keys @values) {
        my $axis = ref $axes ? $axes->[$position] : $axes;
        for my $leaf (grep { defined } leaves($values[$position])) {
            if (is_a(NDARRAY, $leaf)) {
                push @axes,  $axis // NO_AXIS;
                push @names, "$noun $position";
            }
            elsif (defined $axis) {
                croak "$noun $position: expected arrays, got " . describe($leaf) . "; give it undef in $option";
            }
        }
    }
    my $memory = [pack('i*', @axes), pack('p*', @names), \@names];
    poke($address, pack AXES_LAYOUT, scalar @axes, map { address_of(\$memory->[$_]) } 0, 1);
    return $memory;
}

sub vmap ($code, %options) {
    checked_code('vmap', $code);
    my $options = checked_options('vmap', \%options, in_axes => 0, out_axes => 0);
    my ($in_axes, $out_axes) = map { _check_axes($_, $options->{$_}) } qw(in_axes out_axes);
    return sub (@arguments) {
        my ($outline, @arrays) = outline(\@arguments);
        my @structs = map { pack AXES_LAYOUT, 0, 0, 0 } 0, 1;
        my ($in, $out) = map { address_of(\$_) } @structs;
        my @memory  = _write_axes($in, 'in_axes', 'argument', $in_axes, @arguments);
        my $on_item = sub (@item) {
            my @results = $code->(@item);
            push @memory, _write_axes($out, 'out_axes', 'result', $out_axes, @results);
            return @results;
        };
        my @stacks = transform([_flat($on_item, $outline, \my $form)],
            sub (@function) { new_list(\&MXAGVmap, counted(@arrays), $in, @function, $out) });
        return returned(filled($form, @stacks)->@*);
    };
}

# Derivatives

# $code as a function of one value, the arguments that $argnums chooses; then that value's outline and its arrays.
sub _partial ($code, $argnums, @arguments) {
    my @positions = list_of($argnums);
    my %seen;
    for my $position (@positions) {
        croak 'argnums: expected different indices of the ' . @arguments . ' arguments, got ' . describe($position)
          if ($position // q{}) !~ /\A[0-9]+\z/ || $position >= @arguments || $seen{0 + $position}++;
    }
    my ($outline, @arrays) = outline(with_arrays(ref $argnums ? [@arguments[@positions]] : $arguments[$argnums]));
    croak 'argnums: expected arrays in the chosen arguments, got none' if !@arrays;
    my $partial = sub ($chosen) {
        my @all = @arguments;
        @all[@positions] = ref $argnums ? $chosen->@* : $chosen;
        return $code->(@all);
    };
    return $partial, $outline, @arrays;
}

# Cuts a list of blocks into rows, each of which has the structure of the chosen arguments.
sub _rows ($outline, $width, @blocks) {
    return map { filled($outline, splice @blocks, 0, $width) } 1 .. @blocks / $width;
}

sub value_and_grad ($code, %options) {
    checked_code('value_and_grad', $code);
    my $argnums = checked_options('value_and_grad', \%options, argnums => 0)->{argnums};
    return sub (@arguments) {
        my ($partial, $outline, @arrays) = _partial($code, $argnums, @arguments);
        my ($mode, @extras) = AUTOGRAD->is_training ? 'train_mode' : 'predict_mode';
        my $one_number = sub (@variables) {
            (my $value, @extras) = AUTOGRAD->$mode(sub { $partial->(filled($outline, @variables)) });
            handle_of(NDARRAY, 'value_and_grad: result', $value);
            croak 'value_and_grad: expected one number as the result, got ' . $value->size if $value->size != 1;
            check(MXAGIsInGraph($value->$*, \my $is_in_graph));
            return $is_in_graph ? $value : $value->detach->attach_grad('null');
        };
        my ($gradients, $value)   = AUTOGRAD->grad_and_loss($one_number)->(@arrays);
        my ($form,      @results) = outline([$value, filled($outline, $gradients->@*), @extras]);
        return returned(filled($form, AUTOGRAD->is_recording ? @results : map { $_->detach } @results)->@*);
    };
}

sub jvp ($code, $arguments, $tangents) {
    my ($outline, @arrays) = outline(with_arrays([list_of($arguments)]));
    my @tangents = arrays_like($outline, with_arrays([list_of($tangents)]), 'tangents');
    my @results  = transform(
        [_flat(checked_code('jvp', $code), $outline, \my $form)],
        sub (@function) {
            my @inputs = (counted(@arrays), handles_of(NDARRAY, 'tangents', @tangents));
            my $status = MXAGJvp(@inputs, @function, \my $count, \my $values, \my $slopes);
            return $status, $values, $count, $slopes, $count;
        }
    );
    return returned(filled([$form->@*, $form->@*], @results)->@*);
}

sub jacobian ($code, %options) {
    checked_code('jacobian', $code);
    my $options = checked_options('jacobian', \%options, argnums => 0, mode => 'cheaper');
    my $mode    = $MODE_CODE{$options->{mode} // q{}}
      // croak 'mode: expected cheaper, forward or reverse, got ' . describe($options->{mode});
    return sub (@arguments) {
        my ($partial, $outline, @arrays) = _partial($code, $options->{argnums}, @arguments);
        my @blocks = transform(
            [_flat($partial, [$outline], \my $form)],
            sub (@function) {
                my ($status, $blocks, $count) = new_list(\&MXAGJacobian, counted(@arrays), @function, $mode);
                return $status, $blocks, $count * @arrays;
            }
        );
        return returned(filled($form, _rows($outline, scalar @arrays, @blocks))->@*);
    };
}

sub hessian ($code, %options) {
    checked_code('hessian', $code);
    my $argnums = checked_options('hessian', \%options, argnums => 0)->{argnums};
    return sub (@arguments) {
        my ($partial, $outline, @arrays) = _partial($code, $argnums, @arguments);
        my @blocks = transform(
            [_flat($partial, [$outline], \my $form)],
            sub (@function) {
                my $status = MXAGHessian(counted(@arrays), @function, \my $blocks);
                return $status, $blocks, @arrays**2;
            }
        );
        return filled($outline, _rows($outline, scalar @arrays, @blocks));
    };
}

sub gradcheck ($code, $arguments, %options) {
    my $options  = checked_options('gradcheck', \%options, order => 1, eps => 1e-6, atol => 1e-5, rtol => 1e-5);
    my @settings = map { AI::MXAutograd::Arithmetic::number($_, $options->{$_}) } qw(order eps atol rtol);
    my ($outline, @arrays) = outline(with_arrays([list_of($arguments)]));
    transform(
        [_flat(checked_code('gradcheck', $code), $outline, \my $form)],
        sub (@function) { MXAGGradCheck(counted(@arrays), @function, @settings) }
    );
    return 1;
}

1;

__END__

=head1 NAME

AI::MXAutograd::Transforms - compile, map and differentiate Perl subs

=head1 SYNOPSIS

    use AI::MXAutograd qw(nd hessian jit value_and_grad vmap);

    my $loss = sub ($w, $x) { ($w * $x)->sum**2 };
    my ($w, $rows) = (nd->array([1, 2]), nd->array([[1, 0], [1, 1]]));

    my $per_sample = jit vmap(value_and_grad($loss), in_axes => [undef, 0]);
    my ($losses, $gradients) = $per_sample->($w, $rows);
    say join ' ', $gradients->list;                          # 2 0 6 6
    say join ' ', hessian($loss)->($w, $rows->at(0))->list;  # 2 0 0 0

=head1 DESCRIPTION

A I<transform> takes a sub, and compiles it, maps it over a batch or differentiates it. L<AI::MXAutograd> exports these
functions on request. They nest in any order, with each other and with L<AI::MXAutograd::Loops>.

Your sub is called in list context and in the caller's training mode. Its arguments and results may be arrays, or nested
references to lists and hashes of them. If it dies, the caller gets that same exception. In scalar context, several
results come as a reference to their list.

=head2 Running a sub in another way

=over

=item jit($sub)

Returns a sub that runs C<$sub> as one compiled graph. C<$sub> may be a whole training step, with C<backward> and an
optimizer's C<step>.

To find the graph, C<jit> I<captures> C<$sub>: it runs it on arrays that have shapes but no values. So C<$sub> cannot
read an array's values, or write to an outside array. There is one capture for each mode and each set of shapes, dtypes
and other argument values. An object among the arguments is compared by its address.

Each call sees the current values of the arrays that C<$sub> closes over, while other values are fixed at the capture.
C<$sub> is captured again if such an array is freed, or if a C<my> scalar that it closes over is given another array,
module or optimizer. The fields of the modules that it calls are watched too. If you replace an array in a package
variable, or in any other list or hash, C<jit> does not notice until the old array is freed.

=item vmap($sub, in_axes => 0, out_axes => 0)

Returns a sub that gives what a loop over the items along an axis would, with the results stacked. C<$sub> runs once, as
under C<jit>. Each option is one axis, or a reference to a list with one for each argument or result. An axis of undef
marks what all items share.

=item checkpoint($sub)

Returns a sub that saves memory by recomputation. It has nothing to do with the saved models that C<load_checkpoint>
reads. A recorded call keeps only its arguments. Backward runs C<$sub> again, and fails if that run differs from the
first. The graph keeps C<$sub> until then, so C<$sub> should not close over the variable that receives its result.

=back

=head2 Derivatives

C<argnums> is the index of the argument to differentiate by, or a reference to a list of them, for which the derivatives
come as such a list. A plain number in those arguments becomes a float32 array of shape (1).

=over

=item value_and_grad($sub, argnums => 0)

Returns a sub that gives C<$sub>'s first result, which is one number, then its gradient, and then any other results.

=item jacobian($sub, argnums => 0, mode => 'cheaper')

Returns a sub that gives the derivative of each result, with the result's axes and then the argument's. The mode
C<forward> costs a pass for each element of the arguments, and C<reverse> one for each element of the results.

=item hessian($sub, argnums => 0)

Returns a sub that gives the second derivatives of one number, with the argument's axes twice.

=item jvp($sub, \@arguments, \@tangents)

Returns C<$sub>'s results, and then their derivatives along the tangents, in forward mode.

=item gradcheck($sub, \@arguments, order => 1, eps => 1e-6, atol => 1e-5, rtol => 1e-5)

Compares the derivatives up to that order with finite differences, in float64. Returns true, or dies with a message that
names the order and the array.

=back

=cut
