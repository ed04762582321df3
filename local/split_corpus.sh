#!/usr/bin/env bash
# Train, dev and test sets that share no speaker, with dev and test representative. Comes with kaldi_stab.

stage=0
nj=4
cmd=run.pl
seed=0
test=10%
dev=
opts=

# shellcheck source=kaldi_stab_common.sh
. "$(dirname "$0")/kaldi_stab_common.sh" || exit 1

if [ $# != 3 ] && [ $# != 4 ]; then
  cat >&2 <<EOF
Usage: $0 [options] <data-dir> <lang-dir> [<ali>] <out-dir>
 e.g.: $0 --test 10% --dev 10% data/all data/lang data/split
A lexicon file may stand in place of <lang-dir>. With no <ali>, the corpus is aligned first.
  --test B         the test set's size: 10%, 2h, 30m or a number of utterances ($test)
  --dev B          the dev set's size (none)
  --seed N         the random seed ($seed)
  --nj N           parallel jobs ($nj)
  --cmd SCRIPT     how to run them: run.pl, queue.pl or slurm.pl, with its options ($cmd)
  --stage N        1 skips to checking the output
  --opts "..."     any other options of kaldi-stab split
EOF
  exit 1
fi
take_arguments "$@"

if [ "$stage" -le 0 ]; then
  run_logged split --nj "$nj" --cmd "$cmd" --seed "$seed" \
    --test "$test" ${dev:+--dev "$dev"}
fi

if [ "$stage" -le 1 ]; then
  validate_outputs
fi
