#!/usr/bin/env bash
# The subset worth training on, in place of utils/subset_data_dir.sh. Comes with kaldi_stab.

stage=0
nj=4
cmd=run.pl
seed=0
budget=10%
method=
target=
opts=

# shellcheck source=kaldi_stab_common.sh
. "$(dirname "$0")/kaldi_stab_common.sh" || exit 1

if [ $# != 3 ] && [ $# != 4 ]; then
  cat >&2 <<EOF
Usage: $0 [options] <data-dir> <lang-dir> [<ali>] <out-data-dir>
 e.g.: $0 --budget 5% data/train data/lang data/train_5pc
A lexicon file may stand in place of <lang-dir>. With no <ali>, the corpus is aligned first.
  --budget B       5%, 2h, 30m, 90s or a number of utterances ($budget)
  --method M       one of the methods that kaldi-stab select --help lists
  --target DIR     a data directory of the speech to suit
  --seed N         the random seed ($seed)
  --nj N           parallel jobs ($nj)
  --cmd SCRIPT     how to run them: run.pl, queue.pl or slurm.pl, with its options ($cmd)
  --stage N        1 skips to checking the output
  --opts "..."     any other options of kaldi-stab select
EOF
  exit 1
fi
take_arguments "$@"

if [ "$stage" -le 0 ]; then
  run_logged select --nj "$nj" --cmd "$cmd" --seed "$seed" \
    --budget "$budget" ${method:+--method "$method"} ${target:+--target "$target"}
fi

if [ "$stage" -le 1 ]; then
  validate_outputs
fi
