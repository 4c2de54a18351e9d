#!/bin/sh
# try_tarball.sh TARBALL: installs the distribution in a new folder with the commands in its README, and runs the
# README's example on that copy alone. The example's comments are what it prints.
# PERL names the interpreter, and LOCAL_LIB may hold FFI::Platypus.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder/source" && tar -xzf "$1" -C "$folder/source" --strip-components=1
cd "$folder/source"
unset MXAUTOGRAD_LIBRARY MAKEFLAGS BUILD
export PERL5LIB="$folder/lib/perl5:$LOCAL_LIB/lib/perl5"

readme_blocks() { awk -v opening="\`\`\`$1" '/^```/ { inside = $0 == opening; next } inside' README.md; }

# The packaging is what is tested, so the library gets its quickest build.
readme_blocks sh | sed 's/^perl /"$PERL" /' > "$folder/install.sh"
PERL_MM_OPT="INSTALL_BASE=$folder" CFLAGS=-O0 CPPFLAGS=-DMXAG_BASELINE_ONLY sh -e "$folder/install.sh" > /dev/null
readme_blocks perl > "$folder/readme.pl"
cd "$folder" && rm -rf source
"$PERL" readme.pl > output
sed -n 's/.*# //p' readme.pl | diff - output
echo "The Perl tarball installs, and its README runs."
