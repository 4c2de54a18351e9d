# Lists the Perl binding's public API, in the form that api_baseline.py reads.
use v5.24;
use warnings;
use experimental 'signatures';

use B      qw(svref_2object);
use Symbol qw(qualify_to_ref);
use mro;

use AI::MXAutograd;

my @PACKAGES = (
    'AI::MXAutograd',
    map { "AI::MXAutograd::$_" }
      qw(AutoGrad CachedOp Executor Function NDArray Symbol Optimizer::Adam Optimizer::AdamW Optimizer::SGD),
      qw(Batches Debugging Loops Module NN Transforms)
);
my %IS_OPERATOR = map { $_ => 1 } AI::MXAutograd->operators;

# Private functions whose names are also words of the manual.
my %IS_HELPER = map { $_ => 1 } qw(can nested returned transform);

sub source_of ($package) {
    state %sources;
    return $sources{$package} //= do { local (@ARGV, $/) = $INC{"$package.pm" =~ s{::}{/}gr} // return q{}; <> };
}

# A parameter's name is nothing to a caller, so only its sigil and default are listed. Named options follow.
sub parameters ($code, $name) {
    my $source = source_of(svref_2object($code)->GV->STASH->NAME);
    my ($signature, $body) = $source =~ /^sub \Q$name\E \((.*?)\) \{(\N*\}\N*$|.*?^\})/ms or return q{};
    my ($options) = $body =~ /checked_options\(\s*'\w+',\s*\\%options,(.*?)\)(?:;|->)/s;
    my @options = map { ':' . s/ +=> /=/r } ($options // q{}) =~ /\w+ +=> [^,\s]+/g;
    return '(' . join('; ', (map { s/^[@%]\w*/*/r =~ s/^\$\w*/\$/r =~ s/ = \$.*/=.../r =~ s/ = /=/r } split /, /, $signature), @options) . ')';
}

for my $package (@PACKAGES) {
    my @ancestors = grep { /^AI::/ } mro::get_linear_isa($package)->@*;
    my $manual    = join q{}, map { source_of($_) =~ /^__END__(.*)/ms } @ancestors;
    my %names     = map { $_ => 1 } map { keys *{qualify_to_ref("${_}::")}->%* } @ancestors;
    for my $name (sort keys %names) {
        my $code = $package->can($name) or next;
        my $is_documented = $name =~ /^[a-z]/ && !$IS_HELPER{$name} && $manual =~ /\b$name\b/;
        if    ($name =~ /^\(([^()]+)$/) { say "$package: overloads$1" }
        elsif ($is_documented || ($IS_OPERATOR{$name} && $package =~ /NDArray|Symbol/)) { say "$package: $name", parameters($code, $name) }
    }
}
say "AI::MXAutograd: exports-$_" for @AI::MXAutograd::EXPORT_OK;    ## no critic (ProhibitPackageVars)
