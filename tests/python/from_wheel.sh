#!/usr/bin/env bash
# Runs in a minimal Debian root that has a wheel beside the tree: installs it, and runs the samples and the command.
set -euo pipefail
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends python3-venv >/dev/null
if ldconfig -p | grep -E 'rocksdb|libcaf|rdkafka'; then exit 1; fi
python3 -m venv /tmp/env
/tmp/env/bin/pip install -q --no-index ./*.whl
PATH=/tmp/env/bin:$PATH

for sample in category_sales orders overheating questions; do
  python "samples/python/$sample.py" | LC_ALL=C sort | diff - "tests/python/printed/$sample.txt"
done
python samples/python/orders_kafka.py --help >/dev/null
weir sql --file samples/totals.sql | grep -q alice
echo "The wheel runs the samples."
