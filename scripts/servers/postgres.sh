# shellcheck shell=bash disable=SC2154
# PostgreSQL at postgresql://weir:weir@127.0.0.1:5432/weir

# Runs one of PostgreSQL's programs, which refuse to run as root.
postgres_tool() {
  local folders=(/usr/lib/postgresql/*/bin) as_user=()
  ((EUID != 0)) || as_user=(runuser -u postgres --)
  (cd "$data" && "${as_user[@]}" "${folders[-1]}/$1" "${@:2}")
}

install_server() { install_missing postgresql; }

start_server() {
  ((EUID != 0)) || chown postgres "$data"
  if [[ ! -d $data/db ]]; then
    rm -rf "$data/new"
    postgres_tool initdb -D new --no-sync --encoding=UTF8 --locale=C --username=postgres \
      --auth-local=reject --auth-host=scram-sha-256 >/dev/null
    printf '%s\n' "CREATE USER weir PASSWORD 'weir'" "CREATE DATABASE weir OWNER weir" |
      postgres_tool postgres --single -D new -c exit_on_error=on -c log_checkpoints=off postgres >/dev/null
    mv "$data/new" "$data/db"
  fi
  postgres_tool pg_ctl status -D db >/dev/null && return
  postgres_tool pg_ctl start -D db --silent --wait --timeout=120 --log=log \
    -o "-c listen_addresses=127.0.0.1 -c port=$((5432 + port_offset)) -c unix_socket_directories=" ||
    { tail "$data/log" >&2; return 1; }
}

stop_server() {
  [[ -f $data/db/postmaster.pid ]] && postgres_tool pg_ctl status -D db >/dev/null || return 0
  postgres_tool pg_ctl stop -D db --silent --wait --timeout=120 --mode=fast
}
