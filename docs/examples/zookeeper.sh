#!/usr/bin/env bash
# Usage: zookeeper.sh FOLDER PORT
# Runs one server of Debian's ZooKeeper on loopback, for trials and tests. It ends if the port is taken, and
# otherwise makes FOLDER/version-2/snapshot.0 at its first start.
set -euo pipefail
mkdir -p "$1"
cat >"$1/zoo.cfg" <<EOF
dataDir=$1
clientPortAddress=127.0.0.1
clientPort=$2
tickTime=200
maxSessionTimeout=20000
maxClientCnxns=0
preAllocSize=1024
admin.enableServer=false
EOF
exec java -Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp /usr/share/java/zookeeper.jar \
  org.apache.zookeeper.server.ZooKeeperServerMain "$1/zoo.cfg"
