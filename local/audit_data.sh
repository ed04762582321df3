#!/usr/bin/env bash
# Finds wrong transcripts, wrong speakers, bad audio and second copies. Comes with kaldi_stab.

nj=4
cmd=run.pl
seed=0
opts=

# shellcheck source=kaldi_stab_common.sh
. "$(dirname "$0")/kaldi_stab_common.sh" || exit 1

if [ $# != 3 ] && [ $# != 4 ]; then
  cat >&2 <<EOF
Usage: $0 [options] <data-dir> <lang-dir> [<ali>] <out-dir>
 e.g.: $0 data/train data/lang exp/audit
A lexicon file may stand in place of <lang-dir>. With no <ali>, the corpus is aligned first.
  --seed N         the random seed ($seed)
  --nj N           parallel jobs ($nj)
  --cmd SCRIPT     how to run them: run.pl, queue.pl or slurm.pl, with its options ($cmd)
  --opts "..."     any other options of kaldi-stab audit
EOF
  exit 1
fi
take_arguments "$@"

run_logged audit --nj "$nj" --cmd "$cmd" --seed "$seed"
