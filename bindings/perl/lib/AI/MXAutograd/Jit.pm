package AI::MXAutograd::Jit;

use v5.24;
use warnings;
use experimental 'signatures';

# Perl's side of a jitted function. The library keeps the captures and decides when one fits a call. This module tells
# it what only Perl can see: the arguments that are not arrays, and the variables that the sub closes over.

use B            qw(svref_2object SVf_FAKE);
use Exporter     qw(import);
use List::Util   qw(all any);
use Scalar::Util qw(refaddr weaken);

use AI::MXAutograd::Callback qw(checked_code counted on_callers_arrays transform);
use AI::MXAutograd::Handle   qw(adopt is_a returned);
use AI::MXAutograd::Native   qw(:all);
use AI::MXAutograd::Tree     qw(filled leaves outline text_of);

no overloading;

our @EXPORT_OK = qw(jit note_fields note_optimizer);

# The library keeps 64 captures, and does not say which it drops. So a variant with MOST_FORMS starts again.
use constant {MOST_VARIANTS => 64, MOST_FORMS => 128};

package AI::MXAutograd::Jit::Handle {
    use parent -norequire, 'AI::MXAutograd::Handle';
    sub _free ($self) { return AI::MXAutograd::Native::MXAGJitFree($self->$*) }
}

my %capturing;
my $numbers = 0;

# A program may change an optimizer's fields, so each call of the function that is being captured will send them.
sub note_optimizer ($optimizer, $send_fields) {
    my $variant = $capturing{variant} or return;
    weaken(($variant->{optimizers}{refaddr $optimizer} = [$optimizer, $send_fields])->[0]);
    return;
}

# References to the scalar variables that the sub closes over, and that the subs in those do.
sub _outer_variables ($code, $seen = {}) {
    return if ref $code ne 'CODE' || $seen->{refaddr $code}++;
    my $body = svref_2object($code);
    return if $body->XSUB || !${$body->ROOT};
    my ($names, $values) = map { [$_->ARRAY] } +($body->PADLIST->ARRAY)[0, 1];
    my @variables = map { $values->[$_]->object_2svref }
      grep { $names->[$_]->FLAGS & SVf_FAKE && $names->[$_]->PV =~ /\A\$/ && ${$values->[$_]} } keys $names->@*;
    return map { ($_, _outer_variables($_->$*, $seen)) } @variables;
}

# The number of items in a list or a hash, and -1 for anything else.
sub _size ($value) {
    return ref $value eq 'ARRAY' ? scalar $value->@* : ref $value eq 'HASH' ? scalar keys $value->%* : -1;
}

# The variant is out of date once the variable holds something else, or what it holds now is freed or changes size.
sub _watch ($variable) {
    weaken((my $watch = [$variable, $variable->$*, _size($variable->$*)])->[1]);
    return $watch;
}

sub _is_unchanged ($variable, $value, $size) {
    return defined $value && (refaddr($variable->$*) // 0) == refaddr $value && ($size < 0 || _size($value) == $size);
}

sub _is_watched ($value) {
    return any { is_a("AI::MXAutograd::$_", $value) } qw(NDArray Module Optimizer);
}

# References to the places in nested lists and hashes that lead to an array, a module or a sub. An empty list or hash
# counts too, because a layer may be added to it.
sub _places ($place) {
    my $value = $place->$*;
    return $place if _is_watched($value) || ref $value eq 'CODE' || _size($value) == 0;
    my @inner = map { _places(\$_) } ref $value eq 'ARRAY' ? $value->@* : ref $value eq 'HASH' ? values $value->%* : ();
    return @inner ? ($place, @inner) : ();
}

# A module that is called during a capture has its fields watched, as the sub's own variables are.
sub note_fields ($module, @names) {
    my $variant = $capturing{variant} or return;
    $variant->{fields}{refaddr $_} //= _watch($_) for map { _places(\$module->{$_}) } @names;
    return;
}

sub _is_current ($variant) {
    return keys $variant->{forms}->%* < MOST_FORMS
      && all { _is_unchanged($_->@*) } values $variant->{fields}->%*,
      map { $_->@* } $variant->@{qw(objects variables)};
}

# The function for one set of values of the arguments that are not arrays.
sub _variant ($self, $outline) {
    my ($text, $variants) = (text_of($outline), $self->{variants});
    return $variants->{$text} if $variants->{$text} && _is_current($variants->{$text});

    my @dropped = grep { !_is_current($variants->{$_}) } keys $variants->%*;
    @dropped = (sort { $variants->{$a}{key} <=> $variants->{$b}{key} } keys $variants->%*)[0]
      if !@dropped && keys $variants->%* >= MOST_VARIANTS;
    check(MXAGJitForget($self->{handle}->$*, $_->{key})) for delete $variants->@{@dropped};

    # An object counts by its address, which another may get once it is freed.
    my @objects = map { _watch(\(my $object = $_)) } grep { ref } leaves($outline);
    weaken($_->[0]->$*) for @objects;
    return $variants->{$text} = {key => ++$numbers, forms => {}, objects => \@objects, variables => [], fields => {}};
}

# For the library's warning: the argument that holds each array, and then those that have changed otherwise.
sub _names ($self, @arguments) {
    my (@names, @texts);
    for my $position (keys @arguments) {
        my ($outline, @arrays) = outline($arguments[$position]);
        push @names, ("argument $position") x @arrays;
        push @texts, text_of($outline);
    }
    my $changed = join ' and ', grep { $texts[$_] ne ($self->{latest}[$_] // q{}) } keys @texts;
    $self->{latest} = \@texts;
    return [@names, length $changed ? "argument $changed" : 'a variable that it closes over'];
}

sub _capture ($self, $variant, $number, @arguments) {
    local $capturing{variant} = $variant;
    ($variant->{forms}{$number}, my @results) = outline([$self->{code}->(@arguments)]);
    $variant->{variables} = [map { _watch($_) } grep { _is_watched($_->$*) } _outer_variables($self->{code})];
    return @results;
}

sub _call ($self, @arguments) {
    my ($outline, @arrays) = outline(\@arguments);
    my $variant = _variant($self, $outline);
    $_->[0] && $_->[1]->($_->[0]) for values $variant->{optimizers}->%*;

    my ($number, $count, $form, $plain_form) = (++$numbers, 0);
    my $invoke = sub ($function = undef, $context = undef) {
        my @call = ($self->{handle}->$*, $variant->{key}, counted(@arrays), $function, $context);
        $form = $number;
        my $status = MXAGJitCall(@call, $function && _names($self, @arguments), \$form, \$count, \my $outputs);
        return $status, $outputs, $count;
    };
    my @results = transform([], $invoke);
    if ($count < 0) {
        my $run = sub (@inputs) {
            return _capture($self, $variant, $number, filled($outline, @inputs)->@*) if MXAGIsCapturing();
            ($plain_form, my @outputs) = outline([$self->{code}->(@arguments)]);
            return @outputs;
        };
        @results = transform([on_callers_arrays($run, @arrays)], $invoke);
    }
    return filled($plain_form // $variant->{forms}{$form}, @results)->@*;
}

sub jit ($code) {
    my $self = {code => checked_code('jit', $code)};
    return sub (@arguments) {
        return returned($code->(@arguments)) if MXAGIsCapturing();

        # A new thread inherits neither the handle nor the variants, and so captures for itself.
        if (!is_a(__PACKAGE__ . '::Handle', $self->{handle})) {
            $self->{handle}   = adopt(__PACKAGE__ . '::Handle', \&MXAGJitCreate);
            $self->{variants} = bless {}, 'AI::MXAutograd::Native::Unshared';
        }
        return returned(_call($self, @arguments));
    };
}

1;
