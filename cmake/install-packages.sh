#!/bin/sh
# Installs those of the named Debian packages that are missing. Where it cannot, the build goes on:
# the libraries may have come from elsewhere, and CMake names any that it does not find.
command -v dpkg-query > /dev/null || exit 0

missing=
for package in "$@"; do
    dpkg-query --show --showformat '${Status}\n' "$package" 2> /dev/null | grep -q 'ok installed' ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing:$missing"
[ "$(id -u)" = 0 ] && as_root= || as_root=sudo
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing ||
    echo "That failed. As root, run: apt-get install$missing" >&2
