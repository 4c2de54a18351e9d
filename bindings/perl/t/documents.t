use v5.24;
use warnings;
use experimental 'signatures';

use lib 't/lib';
use Test::More;

use Cwd          qw(abs_path);
use File::Find   qw(find);
use File::Temp   ();
use Pod::Checker qw(podchecker);

use AI::MXAutograd;
use Checks qw(output_of slurp);

# In an example, the comments are what it prints.
sub runs_as_shown ($code, $name) {
    my $shown = join q{}, $code =~ /# (.*\n)/g;
    return is output_of($code), $shown, $name;
}

my @modules;
find(sub { push @modules, $File::Find::name if /\.pm\z/ }, 'lib');    ## no critic (ProhibitPackageVars)
for my $module (sort @modules) {
    my ($synopsis) = slurp($module) =~ /^=head1 SYNOPSIS\n(.*?)^=/ms or next;
    is podchecker($module, \*STDERR, -warnings => 0), 0, "the POD of $module";
    runs_as_shown($synopsis, "the synopsis of $module");
}

for my $page ('README.md', grep { -f } '../../docs/perl.md') {
    my @examples = slurp($page) =~ /^```perl\n(.*?)^```/msg;
    ok scalar @examples, "$page has examples";
    runs_as_shown($_, "an example in $page") for @examples;
}

# The tutorial's blocks make one program, which reads the checkout's data and writes beside it.
if (-f '../../docs/tutorial.md') {
    my ($folder, $examples) = (File::Temp->newdir, abs_path('../../examples'));
    symlink $examples, "$folder/examples" or die "symlink: $!\n";
    my @steps = slurp('../../docs/tutorial.md') =~ /^```perl\n(.*?)^```/msg;
    runs_as_shown(join(q{}, "chdir '$folder';\n", @steps), 'the tutorial');
}

done_testing;
