#!/usr/bin/env perl
# Perl's leg of the relay: leg.pl FOLDER EPOCH. See README.md.
use v5.24;
use warnings;

use AI::MXAutograd qw(autograd nd nn);

die "usage: $0 FOLDER EPOCH\n" if @ARGV != 2;
my ($folder, $epoch) = @ARGV;

my $loss_of = nn->load_checkpoint("$folder/loss");
my $batches = nd->load("$folder/batches.params");
my $state   = nd->load("$folder/state-$epoch.params");
my %weights = $loss_of->parameters->%*;
$loss_of->load_state_dict({map { $_ => $state->{"arg:$_"} } keys %weights});
$state->{"arg:$_"} = $weights{$_} for keys %weights;

for my $step (0 .. $batches->{labels}->shape->[0] - 1) {
    my $loss = autograd->record(sub { $loss_of->($batches->{images}->at($step), $batches->{labels}->at($step)) });
    $loss->backward;
    while (my ($name, $weight) = each %weights) {
        nd->sgd_mom_update(
            $weight, $weight->grad, $state->{"velocity:$name"},
            lr       => 0.01,
            momentum => 0.9,
            out      => $weight
        );
    }
    printf "%.9g\n", $loss->asscalar;
}
nd->save("$folder/state-" . ($epoch + 1) . '.params', $state);
