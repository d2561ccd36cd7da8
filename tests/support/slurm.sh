#!/usr/bin/env bash
# Usage: FOLDER. Runs a Slurm cluster of three nodes until standard input closes.
#
# It is the first process of new PID, network, mount and host-name namespaces, so it sees only
# loopback and its own processes, and every daemon and job dies with it. On node N, FOLDER/weights
# shows FOLDER/disks/N.
set -eu
folder=$1
((BASHPID == 1)) || { echo "run this in namespaces of its own" >&2; exit 1; }
cd "$folder"
export PATH=$PATH:/usr/sbin:/sbin SLURM_CONF=$folder/slurm.conf
nodes=(n1 n2 n3)

hostname localhost
ip link set lo up
# Name lookup fails on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

# An ordinary user, who exists in these namespaces alone.
{ cat /etc/passwd && echo "bench:*:60123:65534::$folder/home:/bin/bash"; } >passwd
mount --bind passwd /etc/passwd
chmod 755 .
install -d -o bench home

mkdir state weights
(umask 077 && head -c 128 /dev/urandom >munge.key)
munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" --pid-file="$folder/munge.pid" \
  --seed-file="$folder/munge.seed" --log-file="$folder/munge.log"

# No cgroup is used, but slurmd must be told a version. Empty files stand for the GPUs.
echo CgroupPlugin=cgroup/v1 >cgroup.conf
touch gpu{0..7}
echo "Name=gpu File=$folder/gpu[0-7]" >gres.conf
cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool-%n
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
GresTypes=gpu
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MessageTimeout=60
JobCompType=jobcomp/filetxt
JobCompLoc=$folder/completed
NodeName=n[1-3] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[17001-17003] CPUs=8 RealMemory=8000 Gres=gpu:8
PartitionName=gpu Nodes=ALL Default=YES
PartitionName=debug Nodes=n1
CONF

slurmctld -D &>controller.log &
for node in "${nodes[@]}"; do
  mkdir -p "spool-$node" "disks/$node"
  # shellcheck disable=SC2016
  unshare --mount sh -c 'mount --bind "disks/$0" weights && exec slurmd -D -N "$0"' "$node" &>"$node.log" &
done
until [[ $(sinfo --noheader --Node --partition=gpu --format=%t 2>/dev/null | grep -cx idle) == 3 ]]; do
  ((SECONDS < 90)) || { tail ./*.log >&2; exit 1; }
  sleep 0.1
done
echo ready
read -r _ || true
