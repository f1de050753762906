# shellcheck shell=bash
# Sourced by the other scripts: what they need from Debian, and how they get it.

# shellcheck disable=SC2034
build_packages=(
  g++ cmake ninja-build ccache mold pkg-config tzdata python3-dev python3-venv
  libcaf-dev libssl-dev libboost1.81-dev librocksdb-dev liblz4-dev libfmt-dev libsimdjson-dev libcli11-dev libspdlog-dev
  libxxhash-dev libhowardhinnant-date-dev zlib1g-dev doctest-dev libcurl4-openssl-dev libpcre2-dev libutf8proc-dev libedit-dev
  libzstd-dev libsnappy-dev node-dagre-layout
  librdkafka-dev libsoci-dev libpq-dev libmariadb-dev libmariadb-dev-compat libsqlite3-dev libhiredis-dev
)
# Each package that the tests need beyond those, and a program of its that they run. Servers install their own.
# shellcheck disable=SC2034
declare -A test_programs=(
  [binutils]=objdump [chromium]=chromium [chromium-driver]=chromedriver [clang-16]=clang++-16 [curl]=curl
  [dpkg-dev]=dpkg-shlibdeps [file]=file [git]=git [iproute2]=/usr/sbin/ip [make]=make [nftables]=/usr/sbin/nft
  [openssl]=openssl [prometheus]=promtool [python3]=/usr/bin/python3 [sqlite3]=sqlite3
)
# The same for the Python modules that they import.
# shellcheck disable=SC2034
declare -A test_modules=([python3-confluent-kafka]=confluent_kafka [python3-pytest]=pytest [python3-selenium]=selenium)
# shellcheck disable=SC2034
lint_packages=(git python3 clang-16 clang-format-16 clang-tidy-16 shellcheck node-typescript mypy)
# shellcheck disable=SC2034
sanitizer_packages=(clang-16 libclang-rt-16-dev llvm-16)

# Lets clones in other folders share the compiler cache.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

# Prints those of the packages that are not installed. Without Debian's tools it cannot tell, and prints none.
missing_packages() {
  command -v dpkg-query >/dev/null || return 0
  local package
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || echo "$package"
  done
}

install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here. Weir needs what these Debian 12 packages hold: $*" >&2
    return
  fi
  local missing as_root=()
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing${as_root[*]:+ with sudo}: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# Parquet needs Apache Arrow's libraries, which Debian 12 lacks. Its makers' wheel has them, and they need no Python.
# cmake/Arrow.cmake looks here.
fetch_arrow() {
  local wanted folder work
  wanted=$(grep '^pyarrow==' python/requirements-dev.txt)
  folder=${XDG_CACHE_HOME:-$HOME/.cache}/weir/${wanted/==/-}
  [[ ! -d $folder ]] && ! pkg-config --exists 'parquet >= 21' || return 0
  mkdir -p "$(dirname "$folder")"
  work=$(mktemp -d "$(dirname "$folder")/fetching.XXXXXX")
  echo "Fetching Apache Arrow into $folder" >&2
  if /usr/bin/python3 -m venv "$work/env" &&
    "$work/env/bin/pip" install -q --no-deps --only-binary :all: --no-compile --target "$work/arrow" "$wanted" >&2; then
    # Renamed when whole, so that a broken download is never taken for a finished one.
    mv -T "$work/arrow" "$folder" || true
  else
    echo "Apache Arrow could not be fetched, so this build will not read or write Parquet." >&2
  fi
  rm -rf "$work"
}

# Builds targets of a preset. Compiling is bound by the processor, so more jobs than cores only cost memory.
build() {
  local preset=$1
  shift
  fetch_arrow
  [[ -f build/$preset/build.ninja ]] || cmake --preset "$preset" --log-level=WARNING >&2
  cmake --build --preset "$preset" --parallel "$(nproc)" --target "$@" >&2
}

# Debian's Python with its modules, and those of python/requirements-dev.txt from their makers' own packages.
python_env=$PWD/build/python-env
make_python_env() {
  cmp -s python/requirements-dev.txt "$python_env/requirements.txt" && return
  /usr/bin/python3 -m venv --system-site-packages "$python_env" &&
    "$python_env/bin/pip" install -q -r python/requirements-dev.txt >&2 &&
    cp python/requirements-dev.txt "$python_env/requirements.txt"
}

# As a user would. With the release preset's flags, most of it comes from the compiler cache.
install_python_package() {
  make_python_env &&
    CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) "$python_env/bin/pip" install -q --no-build-isolation --force-reinstall \
      --config-settings=cmake.define.WEIR_WERROR=ON . >&2
}
