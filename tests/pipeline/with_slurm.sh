#!/usr/bin/env bash
# with_slurm.sh DIRECTORY COMMAND...: run a command beside a one-node Slurm cluster on loopback.
# Start it under `unshare --net --mount`, so that it touches no real network or configuration.
set -euo pipefail
directory=$1
shift
host=$(hostname --short)

ip link set lo up
ip address add 127.0.0.2/8 dev lo # Without a second address, name resolution fails.
mkdir "$directory"/{etc,controller,node}
mount --bind "$directory/etc" /etc/slurm # SLURM_CONF would not reach the jobs' own srun.
cat > /etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$directory/munge.sock
StateSaveLocation=$directory/controller
SlurmdSpoolDir=$directory/node
SlurmctldPidFile=$directory/controller.pid
SlurmdPidFile=$directory/node.pid
JobCompType=jobcomp/filetxt
JobCompLoc=$directory/finished-jobs.txt
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF

trap 'kill $(jobs -p); wait' EXIT
mungekey --keyfile="$directory/munge.key"
munged --foreground --force --key-file="$directory/munge.key" --socket="$directory/munge.sock" \
    --pid-file="$directory/munge.pid" --seed-file="$directory/munge.seed" &> "$directory/munge.log" &
sleep 1
slurmctld -D &> "$directory/controller.log" &
slurmd -D &> "$directory/node.log" &
timeout 60 bash -c 'until sinfo --noheader --format=%T | grep -q idle; do sleep 1; done'
"$@"
