package AI::MXAutograd::Optimizer;

use v5.24;
use warnings;
use experimental 'signatures';

use Carp qw(croak);

use AI::MXAutograd::Arithmetic qw(number);
use AI::MXAutograd::AutoGrad;
use AI::MXAutograd::Handle qw(NDARRAY adopt adopt_list describe handle_of handles_of list_of);
use AI::MXAutograd::Jit    qw(note_optimizer);
use AI::MXAutograd::Native qw(:all);
use AI::MXAutograd::NDArray;
use AI::MXAutograd::Operator;

use constant {NO_CLIPPING => -1, INFINITY => 9**9**9};
use constant NOT_A_NUMBER => INFINITY / INFINITY;

my @SETTINGS = qw(learning_rate weight_decay clip_norm clip_value momentum beta1 beta2 epsilon);

package AI::MXAutograd::Optimizer::Handle {
    use parent -norequire, 'AI::MXAutograd::Handle';

    sub _free ($self) {    ## no critic (ProhibitUnusedPrivateSubroutines)
        return AI::MXAutograd::Native::MXAGOptimizerFree($self->$*);
    }
}

# The library's name for the rule.
sub rule ($class) { return 'custom' }

# Whether a subclass has replaced the library's rule, or the names of its slots.
sub _has_own_update ($self) {
    return 1 if $self->can('update') != \&update;
    return join(q{ }, $self->slots) !~ /\A(?:|velocity|mean[ ]variance)\z/;
}

sub new ($class, $parameters, %options) {
    my %defaults = (weight_decay => 0, clip_norm => undef, clip_value => undef, $class->defaults);
    my $self     = checked_options($class, \%options, schedule => undef, groups => undef, %defaults);
    my %rates    = map { $_ => delete $self->{$_} } grep { !exists $defaults{$_} } qw(schedule groups);
    number($_, $self->{$_}) for grep { defined $self->{$_} || !/\Aclip_/ } sort keys $self->%*;
    bless $self, $class;

    my @list = ref $parameters eq 'HASH' ? () : list_of($parameters);
    $self->{parameters} = ref $parameters eq 'HASH' ? {$parameters->%*} : {map { $_ => $list[$_] } keys @list};
    $self->{names}      = [ref $parameters eq 'HASH' ? sort keys $parameters->%* : keys @list];
    $self->{steps}      = $self->{_steps_read} = 0;

    # The extra entry keeps the list from being NULL when there are no slots.
    my @slots = map { c_text($_) } $self->slots;
    $self->{_handle} = adopt(__PACKAGE__ . '::Handle',
        \&MXAGOptimizerCreate, $self->rule, $self->_has_own_update ? (scalar @slots, [@slots, q{}]) : (0, undef));
    $self->{slots} = $self->_state;
    delete $self->{slots}->@{qw(step learning_rate)};
    $self->set_schedule($rates{schedule}) if defined $rates{schedule};
    $self->set_groups($rates{groups})     if defined $rates{groups};

    # A layer that was not told its input's size marks its arrays when it makes them.
    $_->attach_grad for grep { !defined $_->grad && $_->stype ne 'undefined' } values $self->{parameters}->%*;
    return $self;
}

sub _send ($self, $name, $value) {
    $value //= INFINITY if $name =~ /\Aclip_/;
    return check(MXAGOptimizerSet($self->{_handle}->$*, $name, number($name, $value)));
}

sub _send_settings ($self) {
    $self->_send($_, $self->{$_}) for grep { exists $self->{$_} } @SETTINGS;
    $self->_send(step => $self->{_steps_read} = $self->{steps}) if $self->{steps} != $self->{_steps_read};
    return $self->{_handle}->$*;
}

# A program may have changed the object's fields, so each call sends them. Returns the library's handle.
sub _send_fields ($self) {
    note_optimizer($self, \&_send_fields);
    my $handle  = $self->_send_settings;
    my @names   = $self->{names}->@*;
    my @handles = map { handle_of(NDARRAY, "parameter $_", $self->{parameters}{$_}) } @names;
    check(MXAGOptimizerSetParameters($handle, scalar @names, [map { c_text($_) } @names], \@handles));
    return $handle;
}

sub _read ($self, $name) {
    check(MXAGOptimizerGet($self->{_handle}->$*, $name, \my $value));
    return $value;
}

sub _read_steps ($self) { return $self->{steps} = $self->{_steps_read} = $self->_read('step') }

sub learning_rate ($self, $rate = $self->{learning_rate}) {
    $self->_send(learning_rate => $rate);
    return $self->{learning_rate} = $rate;
}

sub set_schedule ($self, $options) {
    croak 'schedule: expected a reference to a hash, got ' . describe($options) if ref($options //= {}) ne 'HASH';
    return check(MXAGOptimizerSetSchedule($self->_send_fields, AI::MXAutograd::Operator::encode({}, $options)));
}

sub set_groups ($self, $groups) {
    my (@patterns, %numbers);
    for my $given (list_of($groups // [])) {
        croak 'groups: expected references to hashes, got ' . describe($given) if ref $given ne 'HASH';
        my $group = checked_options('groups', $given, pattern => undef, rate_factor => undef, weight_decay => undef);
        push @patterns,        c_text($group->{pattern} // croak 'groups: expected a pattern in each');
        push $numbers{$_}->@*, number($_, $group->{$_}  // NOT_A_NUMBER) for qw(rate_factor weight_decay);
    }
    my @lists = (scalar @patterns, \@patterns, @numbers{qw(rate_factor weight_decay)});
    return check(MXAGOptimizerSetGroups($self->_send_fields, @lists));
}

sub scheduled_rate ($self) {
    check(MXAGOptimizerGetRate($self->_send_settings, \my $rate));
    return $rate;
}

sub steps ($self) { return $self->{steps} != $self->{_steps_read} ? $self->{steps} : $self->_read_steps }

sub update ($self, $arrays, %settings) {
    my %defaults = (out => undef, wd => 0, rescale_grad => 1, clip_gradient => NO_CLIPPING, lazy_update => 1);
    my $terms    = checked_options('update', \%settings, %defaults);
    my @arrays   = (scalar $arrays->@*, handles_of(NDARRAY, 'arrays', $arrays->@*));
    my @numbers  = map { number($_, $terms->{$_}) } qw(wd rescale_grad clip_gradient lazy_update);
    check(MXAGOptimizerUpdate($self->_send_settings, @arrays, @numbers, handle_of(NDARRAY, 'out', $terms->{out})));
    return $terms->{out};
}

sub _update_each ($self, $rescale, @arrays) {
    my %settings =
      (wd => $self->{weight_decay}, rescale_grad => $rescale, clip_gradient => $self->{clip_value} // NO_CLIPPING);
    my $width = 1 + (() = $self->slots);
    for my $weight (map { $self->{parameters}{$_} } $self->{names}->@*) {
        my @given = splice @arrays, 0, $width;
        $self->update([$weight, @given], %settings, out => $weight) if defined $given[0];
    }
    return 1;
}

sub _step_with_own_update ($self, $handle) {
    check(MXAGOptimizerBeginStep($handle, \my $rescale, \my $count, \my $handles));
    my @arrays = adopt_list(NDARRAY, $handles, $count);
    $self->_read_steps;
    local $@ = undef;
    my $complete = eval {
        AI::MXAutograd::AutoGrad->pause(sub { $self->_update_each($rescale, @arrays) });
    };
    my $error = $@;
    check(MXAGOptimizerEndStep($handle, $complete ? 1 : 0));
    $self->_read_steps;
    die $error if !$complete;    ## no critic (RequireCarping)
    return;
}

# The count and the handles of gradients that came as a list or by name.
sub _in_order ($self, $gradients) {
    croak 'gradients: not supported for a rule of your own; write them to grad' if $self->_has_own_update;
    my $is_named = ref $gradients eq 'HASH';
    my @unknown  = grep { !exists $self->{parameters}{$_} } $is_named ? sort keys $gradients->%* : ();
    croak "gradients: expected the names of parameters, got @unknown" if @unknown;
    my @listed = $is_named ? map { $gradients->{$_} } $self->{names}->@* : list_of($gradients);

    # The extra entry keeps the list from being NULL when it is empty.
    return scalar @listed, [(map { defined ? handle_of(NDARRAY, 'gradients', $_) : undef } @listed), undef];
}

sub step ($self, $gradients = undef) {
    my $handle = $self->_send_fields;
    my @given  = defined $gradients ? $self->_in_order($gradients) : (0, undef);
    return $self->_step_with_own_update($handle) if $self->_has_own_update;
    check(MXAGOptimizerStep($handle, @given));
    $self->_read_steps if !MXAGIsCapturing();    # reading it would keep a jitted step from being compiled
    return;
}

sub zero_grad ($self) { return check(MXAGOptimizerZeroGrad($self->_send_fields)) }

# The saved layout, in which the slots are views of the library's own.
sub _state ($self) {
    check(MXAGOptimizerGetState($self->_send_fields, 0, undef, \my $count, \my $keys, \my $handles));
    my @arrays = adopt_list(NDARRAY, $handles, $count);
    return {map { $_ => shift @arrays } texts_at($keys, $count)};
}

sub state_dict ($self) {
    my $state = $self->_state;
    return {map { $_ => $state->{$_}->copy } keys $state->%*};
}

sub _layout ($state) {
    return join ', ',
      map { "$_ <" . join('x', $state->{$_}->shape->@*) . q{ } . $state->{$_}->dtype . '>' } sort keys $state->%*;
}

sub load_state_dict ($self, $state) {
    croak 'state: expected named arrays' if ref $state ne 'HASH';
    my @keys   = sort keys $state->%*;
    my @stored = (scalar @keys, [map { c_text($_) } @keys], handles_of(NDARRAY, 'state', $state->@{@keys}));
    if (MXAGOptimizerSetState($self->_send_fields, 0, undef, @stored)) {
        utf8::decode(my $reason = MXGetLastError());
        croak 'state: expected ' . _layout($self->_state) . "; $reason";
    }
    $self->{learning_rate} = $self->_read('learning_rate');
    $self->_read_steps;
    return;
}

sub save ($self, $path) { return NDARRAY->save($path, $self->state_dict) }

sub load ($self, $path) { return $self->load_state_dict(NDARRAY->load($path)) }

1;

__END__

=head1 NAME

AI::MXAutograd::Optimizer - SGD, Adam and AdamW

=head1 SYNOPSIS

    use AI::MXAutograd qw(autograd nd);

    my $w    = nd->zeros([2]);
    my $adam = AI::MXAutograd::Optimizer::Adam->new([$w], learning_rate => 0.1, clip_norm => 1);
    for (1 .. 300) {
        autograd->record(sub { (($w - [3, -1])**2)->sum })->backward;
        $adam->step;
    }
    printf "%.2f %.2f\n", $w->list;    # 3.00 -1.00

=head1 DESCRIPTION

An optimizer moves arrays against their gradients, one step at a time. The classes are C<SGD>, C<Adam> and C<AdamW>
under C<AI::MXAutograd::Optimizer::>. These are their options and defaults:

    Option          SGD     Adam          AdamW
    learning_rate   0.01    0.001         0.001
    weight_decay    0       0             0.01
    momentum        0
    beta1, beta2            0.9, 0.999    0.9, 0.999
    epsilon                 1e-8          1e-8
    clip_norm       none    none          none
    clip_value      none    none          none

C<SGD> and C<Adam> add C<weight_decay> times the weight to its gradient, whereas C<AdamW> shrinks the weight itself. If
the Euclidean norm of all the gradients together is above C<clip_norm>, they are scaled down to it. C<clip_value> then
limits the size of each element. In C<Adam>, it does so after the decay has been added.

=over

=item new($parameters, %options)

Takes a reference to a list or a hash of arrays, such as a module's C<parameters>. An array that has no gradient buffer
gets one. The options C<schedule> and C<groups> are passed to C<set_schedule> and C<set_groups>.

=item step, step($gradients)

Updates the parameters in place from their gradient buffers, which it leaves as they are. It is never recorded. It skips
a frozen parameter, and one that the backward passes since the last step have not reached.

If you pass C<$gradients>, as C<value_and_grad> returns them, it uses those in place of the buffers. A hash of gradients
may leave some parameters out.

=item set_schedule(\%options)

Makes each step multiply the learning rate by a factor that depends on the number of steps taken. The factor first rises
to 1 over C<warmup_steps>. The option C<decay> says what it does next:

    constant          It stays at 1. This is the default.
    linear, cosine    It falls to final_factor after total_steps, which include the warm-up.
    step              It is multiplied by gamma every step_size steps, and at each step in the list milestones.
    exponential       It is multiplied by gamma at every step.
    inverse_sqrt      It falls in proportion to 1 / sqrt(the step's number).

By default C<final_factor> is 0 and C<gamma> is 0.1.

=item scheduled_rate

Returns the rate that the next step will use.

=item set_groups([{pattern => '*.bias', rate_factor => 2, weight_decay => 0}, ...])

Gives settings of their own to the parameters whose names match a pattern, in which C<*> stands for any text. If several
groups give one parameter the same setting, the last one counts.

=item zero_grad

Clears the gradient buffers. Only buffers with the request C<add> need that.

=item learning_rate, learning_rate($rate)

Gets or sets the learning rate.

=item steps

Returns the number of steps taken.

=item state_dict, load_state_dict($state), save($path), load($path)

Get and restore the optimizer's state, as a hash of arrays or as a F<.params> file. The state is the number of steps,
the learning rate and the running averages. It has neither the schedule nor the groups. Given the same options and
weights, training resumes bit for bit. A state that does not fit is refused, and changes nothing.

=back

=head1 A RULE OF YOUR OWN

A subclass defines three methods:

=over

=item defaults

Lists the subclass's options and their default values.

=item slots

Names the arrays to keep for each parameter.

=item update([$weight, $gradient, @slots], %settings)

Updates one weight. The settings are C<out>, C<wd>, C<rescale_grad> and C<clip_gradient>, which operators such as
C<sgd_update> take. In a subclass of C<SGD>, C<Adam> or C<AdamW>, C<SUPER::update> applies the library's rule.

=back

Such a subclass takes no schedule, groups or C<$gradients>.

=cut
