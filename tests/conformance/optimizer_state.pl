# Perl's side of optimizer_state.py.
use v5.24;
use warnings;

use AI::MXAutograd qw(nd);

my ($folder) = @ARGV;
for my $kind (qw(SGD Adam AdamW)) {
    my $weights   = nd->load("$folder/$kind.params");
    my $optimizer = "AI::MXAutograd::Optimizer::$kind"->new($weights, $kind eq 'SGD' ? (momentum => 0.9) : ());
    $optimizer->load("$folder/$kind.state");
    $_->grad->assign($_ * $_) for values $weights->%*;
    $optimizer->step;
    $optimizer->save("$folder/$kind.state");
    nd->save("$folder/$kind.params", $weights);
}
