package AI::MXAutograd::Module;

use v5.24;
use warnings;
use experimental 'signatures';

use Carp         qw(croak);
use Scalar::Util qw(refaddr weaken);

use AI::MXAutograd::AutoGrad;
use AI::MXAutograd::Callback qw(checked_code counted transform);
use AI::MXAutograd::Handle   qw(NDARRAY describe handle_of is_a list_of returned);
use AI::MXAutograd::Jit      qw(jit note_fields);
use AI::MXAutograd::Native   qw(:all);
use AI::MXAutograd::NDArray;
use AI::MXAutograd::NDArray::Values qw(sizes);
use AI::MXAutograd::Tree            qw(leaves);

use overload '&{}' => \&_as_code, fallback => 1;

use constant AUTOGRAD => 'AI::MXAutograd::AutoGrad';
use constant {PARAMETER => 0, FROZEN_PARAMETER => 1, STATE => 2};
use constant {FOLLOWS_THREAD => -1, DEEPEST => 64};

package AI::MXAutograd::Module::Handle {
    use parent -norequire, 'AI::MXAutograd::Handle';
    sub _free ($self) { return AI::MXAutograd::Native::MXAGModuleFree($self->$*) }
}

sub new ($class, %fields) {
    my $self = bless {%fields}, $class;
    $self->_handle;
    return $self;
}

# The binding's own fields are all under the key _module. A new thread gets the handle's value without its owner, and
# so can call the module for as long as the first thread keeps it.
sub _own ($self, $handle) {
    $self->{_module}->@{qw(handle owner)} = ($handle, bless \$handle, __PACKAGE__ . '::Handle');
    return $self->{_module}{handle};
}

# A subclass may bless its own hash, so the library's container is made on first use.
sub _handle ($self) {
    return $self->{_module}{handle} // do {
        my $title = c_text(ref($self) =~ s/\AAI::MXAutograd::(?:NN::)?//r);
        check(MXAGModuleCreate('Module', 1, ['title'], [$title], \my $handle, \my $count, \my $arrays));
        $self->_own($handle);
    };
}

# Calling

sub forward ($self, @) { croak ref($self) . ' has no forward' }

sub _as_code ($self, @) {
    return sub (@inputs) { $self->call(@inputs) };
}

sub _run ($self, @inputs) {
    note_fields($self, $self->_field_names) if MXAGIsCapturing();
    return $self->forward(@inputs);
}

sub call ($self, @inputs) {
    my $compiled = $self->{_module}{compiled};
    return returned($compiled ? $compiled->(@inputs) : $self->_run(@inputs));
}

sub compile ($self) {
    weaken(my $weak = $self);
    $self->{_module}{compiled} //= jit(sub (@inputs) { $weak->_run(@inputs) });
    return $self;
}

sub value_and_grad ($self, $code, %options) {
    checked_code('value_and_grad', $code);
    my $training = checked_options('value_and_grad', \%options, train_mode => 1)->{train_mode};
    return sub (@arguments) {
        my $is_nested = AUTOGRAD->is_recording;
        my ($value, @extras) = AUTOGRAD->record(sub { $code->(@arguments) }, train_mode => $training);
        handle_of(NDARRAY, 'value_and_grad: result', $value);
        croak 'value_and_grad: expected one number as the result, got ' . $value->size if $value->size != 1;
        my $gradients = $self->_distinct(PARAMETER);

        # A layer that was not told its input's size has no arrays yet, if the loss did not call it.
        delete $gradients->@{grep { $gradients->{$_}->stype eq 'undefined' } keys $gradients->%*};
        my @names = sort keys $gradients->%*;
        $gradients->@{@names} = AUTOGRAD->gradients(
            $value, [$gradients->@{@names}],
            create_graph       => $is_nested,
            train_mode         => $training,
            zeros_if_unreached => 1
        );
        return returned($is_nested ? $value : $value->detach, $gradients, @extras);
    };
}

# Members. The library names and freezes them. Fields can change at any time, so they are sent before each use.

sub _field_names ($self) {
    return grep { !/\A_/ } sort keys $self->%*;
}

# Pairs of a name and a module or an array.
sub _members_in ($name, $value, $depth = 0) {
    croak "$name: expected lists and hashes that nest at most " . DEEPEST . ' deep' if $depth > DEEPEST;
    return [$name, $value] if is_a(NDARRAY, $value) || is_a(__PACKAGE__, $value);
    return map { _members_in("$name.$_", $value->[$_], $depth + 1) } keys $value->@*      if ref $value eq 'ARRAY';
    return map { _members_in("$name.$_", $value->{$_}, $depth + 1) } sort keys $value->%* if ref $value eq 'HASH';
    return;
}

# Sends the members of the whole tree, children first, and adds its arrays to a hash by their handles.
sub _send_members ($self, $arrays = {}) {
    my $handle = $self->_handle;
    croak ref($self) . ': another thread made this module, so this one can only call it'
      if !is_a(__PACKAGE__ . '::Handle', $self->{_module}{owner});
    croak ref($self) . ': a field leads back to the module itself; start its name with _ to leave it out'
      if $self->{_module}{is_sending};
    local $self->{_module}{is_sending} = 1;
    my (@own, @children);
    for my $member (map { _members_in($_, $self->{$_}) } $self->_field_names) {
        my ($name, $value) = $member->@*;
        if (is_a(NDARRAY, $value)) { push @own, [$name, $value->$*]; $arrays->{$value->$*} = $value }
        else                       { push @children, [$name, $value->_send_members($arrays)] }
    }
    my @lists = map {
        (scalar $_->@*, [map { c_text($_->[0]) } $_->@*], [map { $_->[1] } $_->@*])
    } \@own, \@children;
    check(MXAGModuleSetMembers($handle, @lists));
    return $handle;
}

# The name, array and kind of each.
sub _listed ($self) {
    check(MXAGModuleListArrays($self->_send_members(\my %arrays), \my $count, \my $names, \my $kinds, \my $handles));
    my @kinds  = unpack 'i*', peek($kinds, $count * INT_BYTES);
    my @arrays = @arrays{pointers_at($handles, $count)};
    return map { [$_, shift @arrays, shift @kinds] } texts_at($names, $count);
}

sub _distinct ($self, @kinds) {
    my %is_wanted = map { $_ => 1 } @kinds;
    my %seen;
    return {map { $_->@[0, 1] } grep { $is_wanted{$_->[2]} && !$seen{refaddr $_->[1]}++ } $self->_listed};
}

sub parameters ($self) { return $self->_distinct(PARAMETER, FROZEN_PARAMETER) }

sub state_dict ($self) {
    return {map { $_->@[0, 1] } $self->_listed};
}

# A copy of the modules, lists and hashes in $value. %$replacements is by address.
sub _replaced ($value, $replacements) {
    return $value                                                                 if !ref $value;
    return $replacements->{refaddr $value}                                        if $replacements->{refaddr $value};
    return [map { _replaced($_, $replacements) } $value->@*]                      if ref $value eq 'ARRAY';
    return {map { $_ => _replaced($value->{$_}, $replacements) } keys $value->%*} if ref $value eq 'HASH';
    return $value                                                                 if !is_a(__PACKAGE__, $value);
    my $twin = $replacements->{refaddr $value} = bless {$value->%*}, ref $value;
    $twin->{_module} = {$value->{_module}->%*, compiled => undef};
    $_ = _replaced($_, $replacements) for $twin->@{$twin->_field_names};
    return $twin;
}

sub with_arrays ($self, $arrays) {
    my $own     = $self->state_dict;
    my @unknown = grep { !exists $own->{$_} } sort keys $arrays->%*;
    croak "with_arrays: expected names from state_dict, got @unknown" if @unknown;
    return _replaced($self, {map { refaddr $own->{$_} => $arrays->{$_} } keys $arrays->%*});
}

sub _apply ($self, $function, @arguments) {
    check($function->($self->_send_members, @arguments));
    return $self;
}

sub freeze ($self, $pattern = q{*}) { return $self->_apply(\&MXAGModuleFreeze, c_text($pattern), 1) }

sub unfreeze ($self, $pattern = q{*}) { return $self->_apply(\&MXAGModuleFreeze, c_text($pattern), 0) }

sub train ($self, $trains = 1) {
    return $self->_apply(\&MXAGModuleSetMode, defined $trains ? ($trains ? 1 : 0) : FOLLOWS_THREAD);
}

sub is_training ($self) {
    check(MXAGModuleIsTraining($self->_handle, \my $is_training));
    return $is_training;
}

sub summary ($self) {
    $self->_apply(\&MXAGModuleSummary, \my $text);
    return text_at($text);
}

# Files

sub save ($self, $path) { return $self->_apply(\&MXAGModuleSave, c_path($path)) }

sub _load ($self, $options, $function, @source) {
    my $strict = checked_options('load', $options, strict => 1)->{strict};
    $self->_apply($function, @source, $strict ? 1 : 0, \my $skipped);
    return text_at($skipped);
}

sub load ($self, $path, %options) { return $self->_load(\%options, \&MXAGModuleLoad, c_path($path)) }

sub load_state_dict ($self, $arrays, %options) {
    croak 'load_state_dict: expected a reference to a hash of arrays, got ' . describe($arrays)
      if ref $arrays ne 'HASH';
    my @names = sort keys $arrays->%*;
    my ($count, $handles) = counted($arrays->@{@names});
    return $self->_load(\%options, \&MXAGModuleLoadArrays, $count, [map { c_text($_) } @names], $handles);
}

sub export ($self, $prefix, $examples, %options) {
    my ($names, $epoch)   = checked_options('export', \%options, names => undef, epoch => 0)->@{qw(names epoch)};
    my ($count, $handles) = counted(list_of($examples));
    my @names = defined $names ? list_of($names) : $count == 1 ? 'data' : map { "data$_" } 0 .. $count - 1;
    croak "export: expected $count names, got " . @names if @names != $count;
    my @call = ($self->_send_members, c_path($prefix), sizes(epoch => $epoch), $count, [map { c_text($_) } @names]);
    transform(
        [sub (@inputs) { leaves([$self->forward(@inputs)]) }],
        sub (@forward) { MXAGModuleExport(@call, $handles, @forward) }
    );
    return $self;
}

1;

__END__

=head1 NAME

AI::MXAutograd::Module - a function of arrays with named parameters

=head1 SYNOPSIS

    use AI::MXAutograd qw(nd nn);

    package Residual {
        use parent 'AI::MXAutograd::Module';
        use AI::MXAutograd qw(nd nn);

        sub new ($class, $width) {
            return $class->SUPER::new(inner => nn->Dense($width, $width), scale => nd->zeros([1])->attach_grad);
        }
        sub forward ($self, $x) { return $x + $self->{scale} * $self->{inner}->($x)->relu }
    }

    my $block = Residual->new(2)->compile;
    say $block->(nd->array([[3, 4]]));                 # [[3 4]] <1x2 float32>
    say join ' ', sort keys $block->parameters->%*;    # inner.bias inner.weight scale

=head1 DESCRIPTION

This is the class of the layers in L<AI::MXAutograd::NN>, and the parent of your own.

A module is a hash, and it finds its parts in its own fields. It finds modules and arrays there, also inside lists and
hashes, where they get names such as C<blocks.0>. It skips a field whose name starts with C<_>. An array is a
I<parameter>, which is trained, if you have called its C<attach_grad>. Any other array is a I<state>, which is only
saved.

=head2 Calling

=over

=item new(%fields), forward(@inputs)

C<new> makes the hash. A subclass defines C<forward>.

=item $module->(@inputs), call(@inputs)

Run C<forward>. A module serves wherever a code reference does, as in C<vmap($module)>.

=item compile

Makes later calls run as one graph, by the rules of C<jit>. If you give a field another module or array, the graph is
compiled again.

=item train($mode), is_training

C<train(1)> makes the module and those in it always train, and C<train(0)> makes them always predict. After
C<train(undef)> they follow C<< autograd->is_training >>, as a new module does. C<is_training> gives the mode that now
applies.

=item value_and_grad($loss, train_mode => 1)

Returns a sub that runs C<$loss> on its arguments while recording. That sub returns the loss, then a hash of gradients,
and then anything else that C<$loss> returned. The hash has a gradient for each parameter that is not frozen, and an
optimizer's C<step> takes it. No gradient buffer is touched. While recording, the gradients can be differentiated again.

=back

=head2 Parameters

=over

=item parameters, state_dict

Return hashes of the module's own arrays, with names such as C<encoder.0.weight>. C<parameters> has each parameter once,
frozen or not. C<state_dict> has the states too, and has a shared array under each of its names.

=item with_arrays(\%arrays)

Returns a copy of the module that computes with these arrays in place of its own arrays of the same names. Use it to
make a function of the parameters, for C<hessian>, C<vmap> and the other transforms.

=item freeze($pattern = '*'), unfreeze($pattern = '*')

Stop and restart the gradients of the parameters whose names match. In the pattern, C<*> stands for any text.

=item summary

Returns text with a line for each module and array, and the count of parameters.

=back

=head2 Files

=over

=item save($path)

Writes the C<state_dict>: as safetensors if the path ends in F<.safetensors>, and otherwise as a F<.params> file.

=item load($path, strict => 1), load_state_dict(\%arrays, strict => 1)

Copy values into the module's arrays. An array of the wrong shape is an error, and so are different values for an array
that layers share. A missing or an extra array is an error too, unless C<strict> is false. The error lists those arrays,
and the module stays as it was. Both methods return a description of what was missing or extra, or the empty string.

=item export($prefix, \@examples, names => ['data'], epoch => 0)

Writes a I<checkpoint>, which is the graph of the forward pass in F<PREFIX-symbol.json> and the arrays in
F<PREFIX-0000.params>. Any language can load it. Only the examples' shapes and dtypes matter.

=back

C<compile>, C<train>, C<freeze>, C<unfreeze>, C<save> and C<export> return the module.

=head2 Threads

Threads that start after you made a layer or loaded a checkpoint can all call it, and share one copy of its arrays, for
as long as the first thread keeps it. They can call your own modules too, unless C<forward> uses an array in a field.

=cut
