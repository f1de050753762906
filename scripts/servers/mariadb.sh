# shellcheck shell=bash disable=SC2154
# MariaDB at mysql://weir:weir@127.0.0.1:3306/weir

# The pid file may have outlived its server, and the number be another process's by now.
server_runs() { [[ -s $data/pid ]] && grep -qsF -- "--pid-file=$data/pid" "/proc/$(<"$data/pid")/cmdline"; }

install_server() { install_missing mariadb-server mariadb-client; }

start_server() {
  server_runs && return
  local options=(--no-defaults --innodb-log-file-size=16M --skip-name-resolve)
  if ((EUID == 0)); then
    chown mysql "$data"
    options+=(--user=mysql)
  fi
  if [[ ! -d $data/db ]]; then
    rm -rf "$data/new"
    mariadb-install-db "${options[@]}" --datadir="$data/new" --skip-test-db >"$data/log" 2>&1 ||
      { tail "$data/log" >&2; return 1; }
    mv "$data/new" "$data/db"
  fi
  printf '%s\n' "CREATE DATABASE IF NOT EXISTS weir CHARACTER SET utf8mb4;" \
    "GRANT ALL ON weir.* TO weir@'127.0.0.1' IDENTIFIED BY 'weir';" >"$data/init.sql"
  chmod a+r "$data/init.sql"
  setsid /usr/sbin/mariadbd "${options[@]}" --datadir="$data/db" --pid-file="$data/pid" --socket="$data/socket" \
    --init-file="$data/init.sql" --bind-address=127.0.0.1 --port=$((3306 + port_offset)) </dev/null >"$data/log" 2>&1 &
  until grep -qs 'ready for connections' "$data/log" && server_runs; do
    kill -0 $! 2>/dev/null || { tail "$data/log" >&2; return 1; }
    sleep 0.05
  done
}

stop_server() {
  server_runs || return 0
  local pid
  pid=$(<"$data/pid")
  kill "$pid"
  while grep -qsF -- "--pid-file=$data/pid" "/proc/$pid/cmdline"; do sleep 0.05; done
}
