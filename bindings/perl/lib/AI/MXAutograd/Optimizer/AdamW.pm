package AI::MXAutograd::Optimizer::AdamW;

use v5.24;
use warnings;
use experimental 'signatures';

# Adam with its weight decay kept out of the averages. See AI::MXAutograd::Optimizer.

use parent 'AI::MXAutograd::Optimizer::Adam';

sub rule ($class) { return 'adamw' }

sub defaults ($class) { return $class->SUPER::defaults, weight_decay => 0.01 }

1;
