# shellcheck shell=bash disable=SC2154
# Apache Kafka: one KRaft node on 9092, with its controller on 9093.
# For trying SASL/PLAIN it also listens on 9094, for the user weir with the password weir-secret.
# That user may do anything to a resource that has no ACL.

kafka_version=3.9.1
kafka_jars=${XDG_CACHE_HOME:-$HOME/.cache}/weir/kafka-$kafka_version

configure_kafka() {
  local plain=127.0.0.1:$((9092 + port_offset)) controller=127.0.0.1:$((9093 + port_offset))
  local sasl=127.0.0.1:$((9094 + port_offset))
  cat >"$data/server.properties" <<PROPERTIES
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@$controller
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT
listeners=PLAINTEXT://$plain,CONTROLLER://$controller,SASL_PLAINTEXT://$sasl
advertised.listeners=PLAINTEXT://$plain,SASL_PLAINTEXT://$sasl
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_weir="weir-secret";
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS
log.dirs=$data/log
log.initial.task.delay.ms=500
log.retention.check.interval.ms=500
log.cleaner.dedupe.buffer.size=8388608
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=500
group.initial.rebalance.delay.ms=0
PROPERTIES
}

# A process id outlives its process, so the command line must name this server's own file too.
kafka_runs() {
  [[ -f $data/pid ]] && grep -qsF "$data/server.properties" "/proc/$(<"$data/pid")/cmdline"
}

# Sixteen bytes in base64 for URLs. Hexadecimal digits never need that alphabet's own two characters.
new_cluster_id() { printf '%04x' $RANDOM $RANDOM $RANDOM $RANDOM | base64 | tr -d =; }

install_server() {
  command -v java >/dev/null || install_missing default-jre-headless
  fetch_jars "$kafka_jars" "org.apache.kafka:kafka_2.13:$kafka_version" org.slf4j:slf4j-simple:1.7.36
}

start_server() {
  ! kafka_runs || return 0
  configure_kafka
  local java=(java -Xmx384m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$kafka_jars/*") pid
  [[ -f $data/log/meta.properties ]] ||
    "${java[@]}" kafka.tools.StorageTool format -t "$(new_cluster_id)" -c "$data/server.properties" >"$data/output" 2>&1 ||
    { cat "$data/output" >&2; return 1; }
  : >"$data/output"
  setsid "${java[@]}" kafka.Kafka "$data/server.properties" </dev/null >>"$data/output" 2>&1 &
  pid=$!
  echo "$pid" >"$data/pid"
  SECONDS=0
  until grep -q 'Kafka Server started' "$data/output"; do
    if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > 180)); then
      echo "Kafka did not start. The end of $data/output:" >&2
      tail -n 20 "$data/output" >&2
      stop_server
      return 1
    fi
    sleep 0.1
  done
  echo "Kafka listens on 127.0.0.1:$((9092 + port_offset))" >&2
}

stop_server() { stop_by_pid kafka_runs; }
