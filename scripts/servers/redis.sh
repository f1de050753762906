# shellcheck shell=bash disable=SC2154
# Redis at redis://weir:weir@127.0.0.1:6379

# A pid file may outlive its server, and the number be another process's by now.
is_server() { [[ /proc/$1/cwd -ef $data ]] && grep -qs redis-server "/proc/$1/cmdline"; }

install_server() { install_missing redis-server redis-tools; }

start_server() {
  [[ -s $data/pid ]] && is_server "$(<"$data/pid")" && return
  : >"$data/log"
  setsid redis-server --bind 127.0.0.1 --port $((6379 + port_offset)) --dir "$data" --pidfile "$data/pid" --save '' \
    --appendonly yes --user default off --user weir on '>weir' '~*' +@all -@admin </dev/null >"$data/log" 2>&1 &
  until grep -q 'Ready to accept connections' "$data/log"; do
    kill -0 $! 2>/dev/null || { tail "$data/log" >&2; return 1; }
    sleep 0.05
  done
}

stop_server() {
  local pid
  [[ -s $data/pid ]] && pid=$(<"$data/pid") && is_server "$pid" || return 0
  kill "$pid"
  while is_server "$pid"; do sleep 0.05; done
}
