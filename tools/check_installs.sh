#!/usr/bin/env bash
# Installs the committed tree from a wheel, an sdist and a git URL, and runs the quickstart outside it.
set -euo pipefail
root=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone -q "$root" clone
python3 -m venv env
env/bin/pip install -q build
env/bin/python -m build clone --outdir dist >build.log || { cat build.log; exit 1; }
cp clone/examples/quickstart.py .

for source in dist/*.whl dist/*.tar.gz "git+file://$work/clone"; do
  env/bin/pip install -q --force-reinstall --no-cache-dir "$source"
  env/bin/python quickstart.py --benchmark_min_time=1x >table 2>preamble || { cat preamble; exit 1; }
  grep -q '^sort/1024' table
  echo "the quickstart runs from $source"
done
