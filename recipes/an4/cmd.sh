# shellcheck shell=bash
# On a cluster, use for example "slurm.pl --mem 2G".
export train_cmd=run.pl
export decode_cmd=run.pl
