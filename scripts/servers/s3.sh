# shellcheck shell=bash disable=SC2154
# S3, served by MinIO on 9000: the bucket weir, for the access key weir with the secret weir-secret.
# It listens on loopback, or on $WEIR_SERVICES_HOST.

minio_version=2025.01.20.14.49.07
minio_home=${XDG_CACHE_HOME:-$HOME/.cache}/weir/minio-$minio_version
s3_address=${WEIR_SERVICES_HOST:-127.0.0.1}:$((9000 + port_offset))

fetch_minio() {
  [[ ! -x $minio_home/bin/minio ]] || return 0
  command -v micromamba >/dev/null || { echo "MinIO comes from conda-forge. Install micromamba first." >&2; return 1; }
  mkdir -p "$(dirname "$minio_home")"
  local work
  work=$(mktemp -d "$minio_home.XXXXXX")
  echo "Fetching MinIO $minio_version into $minio_home" >&2
  micromamba create --yes --quiet --prefix "$work/minio" --channel conda-forge "minio-server=$minio_version" >&2
  # Renamed when whole, so that a broken download is never taken for a finished one.
  mv -T "$work/minio" "$minio_home" || [[ -x $minio_home/bin/minio ]]
  rm -rf "$work"
}

# A process id outlives its process, so the command line must name this server's own folder too.
s3_runs() {
  [[ -f $data/pid ]] && grep -qsF "$data/store" "/proc/$(<"$data/pid")/cmdline"
}

# Status 409 says that it is there already.
make_bucket() {
  [[ $(curl -s --noproxy '*' --max-time 5 -o /dev/null -w '%{http_code}' -X PUT \
    --aws-sigv4 aws:amz:us-east-1:s3 --user weir:weir-secret "http://$s3_address/weir") =~ ^(200|409)$ ]]
}

install_server() {
  command -v curl >/dev/null || install_missing curl
  fetch_minio
}

start_server() {
  ! s3_runs || return 0
  mkdir -p "$data/store"
  : >"$data/output"
  MINIO_ROOT_USER=weir MINIO_ROOT_PASSWORD=weir-secret MINIO_UPDATE=off MINIO_CALLHOME_ENABLE=off MINIO_BROWSER=off \
    setsid "$minio_home/bin/minio" server --address "$s3_address" --certs-dir "$data/certs" "$data/store" \
    </dev/null >>"$data/output" 2>&1 &
  local pid=$!
  echo "$pid" >"$data/pid"
  SECONDS=0
  # Its own log comes first, since another server may hold the port.
  until grep -q '^API: http' "$data/output" && make_bucket; do
    if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > 60)); then
      echo "MinIO did not start. The end of $data/output:" >&2
      tail -n 20 "$data/output" >&2
      stop_server
      return 1
    fi
    sleep 0.1
  done
  echo "S3 listens on http://$s3_address" >&2
}

stop_server() { stop_by_pid s3_runs; }
