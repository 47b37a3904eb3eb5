#!/usr/bin/env bash
# Runs a command beside a private Slurm of two one-CPU nodes. It needs root, and Debian's slurmctld,
# slurmd, slurm-client, munge and iproute2. The cluster has its own network and processes, and ends
# with the command.
set -euo pipefail
if [[ -z ${CLUSTER:-} ]]; then
  CLUSTER=$(mktemp -d)
  export CLUSTER
  trap 'rm -rf "$CLUSTER"' EXIT
  unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
  exit
fi

hostname localhost
ip link set lo up
ip link add name near type veth peer name far # Slurm's name look-up fails with loopback alone
ip address add 192.0.2.1/24 dev near
ip link set near up

chmod 755 "$CLUSTER"
mkdir "$CLUSTER/state"
(umask 077 && head -c 64 /dev/urandom >"$CLUSTER/key")
munged --force --key-file="$CLUSTER/key" --socket="$CLUSTER/munge" --pid-file="$CLUSTER/munge.pid" \
  --log-file="$CLUSTER/munge.log" --seed-file="$CLUSTER/munge.seed"

export SLURM_CONF=$CLUSTER/slurm.conf
echo CgroupPlugin=cgroup/v1 >"$CLUSTER/cgroup.conf"
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$CLUSTER/munge,cred_expire=5
StateSaveLocation=$CLUSTER/state
SlurmctldPidFile=$CLUSTER/controller.pid
SlurmdPidFile=$CLUSTER/%n.pid
SlurmdSpoolDir=$CLUSTER/spool-%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SlurmdParameters=config_overrides
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SchedulerParameters=sched_interval=1,batch_sched_delay=0
RequeueExit=137
NodeName=one NodeHostname=localhost Port=6821 CPUs=1
NodeName=two NodeHostname=localhost Port=6822 CPUs=1
PartitionName=all Nodes=one,two Default=YES
END
slurmctld -D >"$CLUSTER/controller.log" 2>&1 &
for node in one two; do slurmd -D -N "$node" >"$CLUSTER/$node.log" 2>&1 & done
for _ in $(seq 150); do
  [[ $(sinfo --noheader --format='%D %t' 2>/dev/null) == '2 idle' ]] && break
  sleep 0.2
done

cd "$CLUSTER"
[[ $(sinfo --noheader --format='%D %t') == '2 idle' ]] || { tail -n 20 -- *.log && exit 1; }
"$OLDPWD/$1" "${@:2}"
