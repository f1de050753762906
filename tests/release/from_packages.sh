#!/usr/bin/env bash
# Runs in a minimal Debian root that has packages.tar beside the tree. It uses nothing of the tree.
set -euo pipefail
tar -xf packages.tar -C /tmp
cd /tmp
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends ./*.deb g++ cmake make >/dev/null

cp -r /usr/share/doc/weir/samples /usr/share/doc/libweir-dev/starter .
[[ $(weir sql --file samples/totals.sql | grep -c '"total"') == 5 ]]
cd starter
cmake -B build >/dev/null
cmake --build build >/dev/null
[[ $(build/hottest | grep -c '"on_time"') == 4 ]]
echo "The Debian packages run a SQL script and a C++ job."
