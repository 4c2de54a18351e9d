#!/bin/sh
# conform.sh BUILD MACHINE [RUNNER...]: runs the conformance cases and system.c from a build for that machine, under an
# emulator or a loader if one is given. They run on two threads, from a folder whose name is not ASCII.
set -eu
build=$1 machine=$2 top=$(mktemp -d)
shift 2
trap 'rm -rf "$top"' EXIT
folder=$top/données-数据
mkdir "$folder"
cp "$build"/libmxautograd.* "$build"/*.exe "$(dirname "$0")/../conformance/cases.txt" "$folder"
cd "$folder"
export OMP_NUM_THREADS=2 LC_ALL=C.UTF-8
unset MXAUTOGRAD_ISA

# What the library should find is taken from Linux, so that no compiler has a say in it.
has() { for flag; do grep -qw "$flag" /proc/cpuinfo || return 1; done; }
case $machine in
  aarch64*) sets=neon ;;
  *) sets=baseline
     if has avx2 fma f16c; then sets="$sets avx2"; fi
     if has avx512f avx512dq avx512bw avx512vl; then sets="$sets avx512"; fi ;;
esac
best=${sets##* }

echo "== $build"
"$@" ./runner.exe cases.txt
"$@" ./system.exe "$best" "$best"
for set in ${sets%"$best"}; do
  MXAUTOGRAD_ISA=$set "$@" ./system.exe "$best" "$set"
done
if ls -A | grep '\.tmp$'; then
  echo "A save left that file behind." >&2
  exit 1
fi
