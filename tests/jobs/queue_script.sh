#!/usr/bin/env bash
# Kaldi's calling convention, JOB=1:N LOG COMMAND..., for machines without Kaldi's source. --slurm submits an array.
[ "$1" != --slurm ] || { slurm=true; shift; }
range=${1#JOB=} log=$2
shift 2
mkdir -p "$(dirname "$log")"
line="$* >$log 2>&1"
[ -z "$slurm" ] || exec sbatch --wait --output=/dev/null --array="${range/:/-}" --wrap "${line//JOB/\$\{SLURM_ARRAY_TASK_ID\}}"
status=0
for job in $(seq "${range%:*}" "${range#*:}"); do bash -c "${line//JOB/$job}" || status=1; done
exit $status
