# shellcheck shell=bash disable=SC2154
# ClickHouse's HTTP interface at clickhouse://weir:weir@127.0.0.1:8123/default

clickhouse_runs() { [[ -f $data/pid ]] && grep -qsF "$data/config.xml" "/proc/$(<"$data/pid")/cmdline"; }

install_server() { install_missing clickhouse-server curl; }

start_server() {
  ! clickhouse_runs || return 0
  local port=$((8123 + port_offset)) pid
  cat >"$data/config.xml" <<XML
<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host><http_port>$port</http_port>
  <path>$data/store/</path><mark_cache_size>268435456</mark_cache_size><timezone>UTC</timezone>
  <keep_alive_timeout>1</keep_alive_timeout>
  <profiles><default/></profiles><quotas><default/></quotas>
  <users>
    <weir>
      <password>weir</password><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>
    </weir>
  </users>
</yandex>
XML
  setsid /usr/sbin/clickhouse-server --config-file="$data/config.xml" </dev/null >"$data/output" 2>&1 &
  pid=$!
  echo "$pid" >"$data/pid"
  until curl -sf --noproxy '*' --max-time 5 -o /dev/null "http://127.0.0.1:$port/ping"; do
    kill -0 "$pid" 2>/dev/null || { tail "$data/output" >&2; return 1; }
    sleep 0.05
  done
  echo "ClickHouse listens on 127.0.0.1:$port" >&2
}

stop_server() { stop_by_pid clickhouse_runs; }
