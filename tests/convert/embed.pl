# Perl's side of published_models.py. embed.py says what it prints.
use v5.24;
use warnings;

use List::Util  qw(min);
use Time::HiRes qw(time);

use AI::MXAutograd qw(autograd nd nn);

my ($folder) = @ARGV;
my $model    = nn->load_checkpoint("$folder/minilm");
my %inputs   = nd->load("$folder/inputs.safetensors")->%*;
my %first    = map { $_ => $inputs{$_}->rows(0, 1) } keys %inputs;
my @seconds;
for (1 .. 30) {
    my $start = time;
    $model->(%first);
    push @seconds, time - $start;
}
nd->save("$folder/embeddings.safetensors", {embeddings => scalar $model->(%inputs)});

my $optimizer = AI::MXAutograd::Optimizer::SGD->new($model->parameters, learning_rate => 0.1);
my $loss      = autograd->record(sub { $model->(%inputs)->square->mean });
$loss->backward;
$optimizer->step;
say join q{ }, min(@seconds), $loss->asscalar, $model->(%inputs)->square->mean->asscalar;
