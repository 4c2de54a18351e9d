package AI::MXAutograd::Debugging;

use v5.24;
use warnings;
use experimental 'signatures';

use Exporter qw(import);

use AI::MXAutograd::Callback qw(checked_code);
use AI::MXAutograd::Handle   qw(returned);
use AI::MXAutograd::Native   qw(:all);

our @EXPORT_OK = qw(detect_anomaly profile profile_table);

sub detect_anomaly ($code, %options) {
    checked_code('detect_anomaly', $code);
    my $enabled = checked_options('detect_anomaly', \%options, enabled => 1)->{enabled};
    my $restore = at_end(\&MXAGSetAnomalyMode, MXAGSetAnomalyMode($enabled ? 1 : 0));
    return $code->();
}

sub profile ($code, %options) {
    checked_code('profile', $code);
    my $file = checked_options('profile', \%options, file => undef)->{file};
    check(MXSetProfilerConfig(1, ['filename'], [c_path($file)])) if defined $file;
    check(MXAggregateProfileStatsPrint(\my $earlier, 1));
    check(MXSetProfilerState(1));
    my $stop    = at_end(\&MXSetProfilerState, 0);
    my @results = $code->();
    check(MXDumpProfile(1)) if defined $file;
    return returned(@results);
}

sub profile_table () {
    check(MXAggregateProfileStatsPrint(\my $table, 0));
    return text_at($table);
}

1;

__END__

=head1 NAME

AI::MXAutograd::Debugging - find where NaNs come from and where time goes

=head1 SYNOPSIS

    use AI::MXAutograd qw(nd detect_anomaly profile profile_table);

    my $x = nd->array([-1, 1]);
    eval { detect_anomaly(sub { $x->sqrt->tanh }) };
    say $@ =~ /(sqrt produced a NaN)/;    # sqrt produced a NaN

    profile(sub { $x->exp->sum });
    say profile_table() =~ /\b(exp)\b/;   # exp

=head1 DESCRIPTION

L<AI::MXAutograd> exports these functions on request.

=over

=item detect_anomaly($sub, enabled => 1)

Runs C<$sub> and returns what it returns. Meanwhile, the first operator of this thread to produce a NaN or an infinity,
forward or backward, dies with its name. The mode is restored however C<$sub> ends.

=item profile($sub, file => undef)

Runs C<$sub> in list context and returns its results. Meanwhile it times every operator, on all threads. If C<$sub>
returns, C<file> gets a trace that Perfetto opens. The process has one profiler, so calls do not nest.

=item profile_table()

Returns a table of each operator's calls and milliseconds since C<profile> last began, as text.

=back

=cut
