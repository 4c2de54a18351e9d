package AI::MXAutograd::Optimizer::SGD;

use v5.24;
use warnings;
use experimental 'signatures';

# Gradient descent, with momentum if it is asked for. See AI::MXAutograd::Optimizer.

use parent 'AI::MXAutograd::Optimizer';

sub rule ($class) { return 'sgd' }

sub defaults ($class) { return learning_rate => 0.01, momentum => 0 }

sub slots ($self) { return $self->{momentum} ? 'velocity' : () }

1;
