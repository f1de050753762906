# shellcheck shell=bash disable=SC2154
# etcd: one member on 2379, with its peer port on 2380. Clients reach it on loopback, or on $WEIR_SERVICES_HOST.

etcd_address=${WEIR_SERVICES_HOST:-127.0.0.1}:$((2379 + port_offset))

# A process id outlives its process, so the command line must name this server's own folder too.
etcd_runs() {
  [[ -f $data/pid ]] && grep -qsF "$data/store" "/proc/$(<"$data/pid")/cmdline"
}

install_server() {
  command -v etcd >/dev/null || install_missing etcd-server
  command -v curl >/dev/null || install_missing curl
}

start_server() {
  ! etcd_runs || return 0
  local peer=http://127.0.0.1:$((2380 + port_offset)) pid
  : >"$data/output"
  setsid etcd --name weir --data-dir "$data/store" --logger zap \
    --listen-client-urls "http://$etcd_address" --advertise-client-urls "http://$etcd_address" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "weir=$peer" \
    </dev/null >>"$data/output" 2>&1 &
  pid=$!
  echo "$pid" >"$data/pid"
  SECONDS=0
  # Its own log comes first, since another server may hold the port.
  until grep -q 'serving client traffic' "$data/output" &&
    curl -sf --noproxy '*' --max-time 2 -o /dev/null "http://$etcd_address/health"; do
    if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > 60)); then
      echo "etcd did not start. The end of $data/output:" >&2
      tail -n 20 "$data/output" >&2
      stop_server
      return 1
    fi
    sleep 0.1
  done
  echo "etcd listens on $etcd_address" >&2
}

stop_server() { stop_by_pid etcd_runs; }
