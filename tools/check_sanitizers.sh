#!/usr/bin/env bash
# Builds the extensions with AddressSanitizer and UBSan in a temporary folder, and runs their tests.
# Needs Linux, GCC, and on the PATH a python that has lapmark's test extra.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
compiler=${CXX:-c++}

CXXFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -O1" \
  python -m pip install -q --no-deps --target "$work/site" "$root" \
  -C cmake.build-type=Debug -C install.strip=false -C "build-dir=$work/build"

# An editable install hooks into imports ahead of any path, so its hook has to go.
cat >"$work/site/sitecustomize.py" <<'PYTHON'
import sys

sys.meta_path[:] = [finder for finder in sys.meta_path if "lapmark" not in type(finder).__module__]
PYTHON

# Python itself is not instrumented: the runtime must come first, and must find C++'s exceptions loaded.
runtimes="$("$compiler" -print-file-name=libasan.so) $("$compiler" -print-file-name=libstdc++.so)"
sanitized() {
  LD_PRELOAD=$runtimes PYTHONPATH="$work/site" PYTHONMALLOC=malloc \
    ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 python "$@"
}

cd "$root"
sanitized -c "from lapmark import _core; assert _core.__file__.startswith('$work'), _core.__file__"
grep -q __asan_report "$work"/site/lapmark/_core*.so
# Captured at the descriptor, a sanitizer's report would be lost with the process.
sanitized -m pytest -q -p no:cacheprovider --capture=sys \
  tests/host/test_{state,threads,pipeline,search,managers}.py tests/sampling tests/simulated tests/breakdown \
  tests/faults/test_faults_of_the_gpu.py "$@"
