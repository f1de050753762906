# shellcheck shell=bash disable=SC2154
# Apache Hadoop's HDFS, as one NameNode and one DataNode: webhdfs://127.0.0.1:9870/, which anyone may write to.

hadoop_version=3.4.2
hadoop_jars=${XDG_CACHE_HOME:-$HOME/.cache}/weir/hadoop-$hadoop_version
webhdfs=http://127.0.0.1:$((9870 + port_offset))/webhdfs/v1

configure_hdfs() {
  # The servers want folders for their web pages, which are not in Maven's jars.
  mkdir -p "$data"/settings/webapps/{hdfs,datanode,static}
  local setting
  {
    echo '<configuration>'
    for setting in "fs.defaultFS=hdfs://127.0.0.1:$((8020 + port_offset))" "hadoop.tmp.dir=$data/store" \
      "dfs.namenode.http-address=127.0.0.1:$((9870 + port_offset))" dfs.datanode.hostname=127.0.0.1 \
      "dfs.datanode.http.address=127.0.0.1:$((9864 + port_offset))" \
      "dfs.datanode.address=127.0.0.1:$((9866 + port_offset))" \
      "dfs.datanode.ipc.address=127.0.0.1:$((9867 + port_offset))" \
      dfs.replication=1 dfs.permissions.enabled=false dfs.namenode.safemode.extension=0 dfs.heartbeat.interval=1 \
      dfs.namenode.datanode.registration.ip-hostname-check=false dfs.namenode.resource.du.reserved=0; do
      echo "<property><name>${setting%%=*}</name><value>${setting#*=}</value></property>"
    done
    echo '</configuration>'
  } >"$data/settings/core-site.xml"
  cp "$data"/settings/{core,hdfs}-site.xml
  printf '%s\n' log4j.rootLogger=WARN,out log4j.appender.out=org.apache.log4j.ConsoleAppender \
    log4j.appender.out.layout=org.apache.log4j.SimpleLayout >"$data/settings/log4j.properties"
}

# A process id outlives its process, so the command line must name this server's own folder too.
node_runs() { [[ -f $data/pid ]] && grep -qsF "$data/../settings" "/proc/$(<"$data/pid")/cmdline"; }

# usage: start_node CLASS. It has a folder of its own under $data.
start_node() {
  local data=$data/${1%%.*}
  mkdir -p "$data"
  ! node_runs || return 0
  setsid "${java[@]}" -cp "$data/../settings:$hadoop_jars/*" "org.apache.hadoop.hdfs.server.$1" \
    </dev/null >"$data/output" 2>&1 &
  echo $! >"$data/pid"
}

takes_a_file() {
  [[ $(curl -sL --noproxy '*' --max-time 5 -o /dev/null -w '%{http_code}' -X PUT --data-binary ready \
    "$webhdfs/.ready?op=CREATE&overwrite=true&user.name=weir") == 201 ]]
}

install_server() {
  command -v java >/dev/null || install_missing default-jre-headless
  command -v curl >/dev/null || install_missing curl
  fetch_jars "$hadoop_jars" org.apache.hadoop:hadoop-{common,hdfs,hdfs-client}:$hadoop_version
}

start_server() {
  configure_hdfs
  local java=(java -Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 --add-opens java.base/java.lang=ALL-UNNAMED)
  [[ -d $data/store/dfs/name/current ]] ||
    "${java[@]}" -cp "$data/settings:$hadoop_jars/*" org.apache.hadoop.hdfs.server.namenode.NameNode -format \
      >"$data/output" 2>&1 || { cat "$data/output" >&2; return 1; }
  start_node namenode.NameNode
  start_node datanode.DataNode
  SECONDS=0
  until takes_a_file; do
    if ! kill -0 "$(<"$data/namenode/pid")" 2>/dev/null || ((SECONDS > 120)); then
      echo "HDFS did not start. The ends of its logs:" >&2
      tail -n 20 "$data"/*/output >&2
      stop_server
      return 1
    fi
    sleep 0.2
  done
  echo "HDFS listens on webhdfs://127.0.0.1:$((9870 + port_offset))" >&2
}

stop_server() {
  data=$data/datanode stop_by_pid node_runs
  data=$data/namenode stop_by_pid node_runs
}
