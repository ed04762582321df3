#!/usr/bin/env bash
# Phone and word alignments, from a model that is trained on the corpus itself. Comes with kaldi_stab.

stage=0
nj=4
cmd=run.pl
seed=0
model=
opts=

# shellcheck source=kaldi_stab_common.sh
. "$(dirname "$0")/kaldi_stab_common.sh" || exit 1

if [ $# != 3 ]; then
  cat >&2 <<EOF
Usage: $0 [options] <data-dir> <lang-dir> <out-dir>
 e.g.: $0 data/train data/lang exp/ali
A lexicon file may stand in place of <lang-dir>.
  --model DIR      align with the model of an earlier <out-dir>, and train none
  --seed N         the random seed ($seed)
  --nj N           parallel jobs ($nj)
  --cmd SCRIPT     how to run them: run.pl, queue.pl or slurm.pl, with its options ($cmd)
  --stage N        above 0, does nothing
  --opts "..."     any other options of kaldi-stab align
EOF
  exit 1
fi
take_arguments "$@"

if [ "$stage" -le 0 ]; then
  run_logged align --nj "$nj" --cmd "$cmd" --seed "$seed" ${model:+--model "$model"}
fi
