#!/bin/sh
# install.sh PACKAGE...: installs those of these Debian packages that are missing.
set -eu
missing=
for package; do
  dpkg -s "$package" >/dev/null 2>&1 || missing="$missing $package"
done
test -n "$missing" || exit 0
as_root=$(test "$(id -u)" = 0 || echo sudo)
echo "  APT$missing"
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
  -o DPkg::Lock::Timeout=600 $missing >/dev/null
