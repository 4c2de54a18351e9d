package AI::MXAutograd::Optimizer::Adam;

use v5.24;
use warnings;
use experimental 'signatures';

# Adam. See AI::MXAutograd::Optimizer.

use parent 'AI::MXAutograd::Optimizer';

use AI::MXAutograd::Native qw(MXAGOptimizerCorrectBias check);

sub rule ($class) { return 'adam' }

sub defaults ($class) { return learning_rate => 0.001, beta1 => 0.9, beta2 => 0.999, epsilon => 1e-8 }

sub slots ($self) { return qw(mean variance) }

# For a subclass that calls adam_update itself: its parameters, with the averages' bias corrected.
sub corrected_settings ($self, $rate) {
    check(MXAGOptimizerCorrectBias($self->_send_settings, $rate, \my $lr, \my $epsilon));
    return lr => $lr, epsilon => $epsilon, $self->%{qw(beta1 beta2)};
}

1;
