package AI::MXAutograd::NN::Sequential;

use v5.24;
use warnings;
use experimental 'signatures';

# Passes its input through modules and subs in turn. See AI::MXAutograd::NN.

use parent 'AI::MXAutograd::Module';

use Carp       qw(croak);
use List::Util qw(uniq);

use AI::MXAutograd::Callback qw(checked_code);
use AI::MXAutograd::Handle   qw(returned);

sub new ($class, @items) {
    my ($self, @names) = $class->SUPER::new;
    while (@items) {
        my $name = ref $items[0] ? @names : shift(@items) // q{};
        croak "Sequential: expected each name once, got '$name' twice" if exists $self->{$name};
        $self->{$name} = checked_code("Sequential: $name", shift @items);
        push @names, $name;
    }
    $self->{_module}{names} = \@names;
    return $self;
}

sub _field_names ($self) { return uniq $self->{_module}{names}->@*, $self->SUPER::_field_names }

sub forward ($self, @values) {
    @values = $_->(@values) for $self->@{$self->{_module}{names}->@*};
    return returned(@values);
}

1;
