#!/usr/bin/env bash
# Train, dev and test sets that share no speaker, with dev and test representative. Comes with kaldi_stab.

stage=0
nj=4
cmd=run.pl
seed=0
test=10%
dev=
opts=

echo "$0 $*"
# shellcheck source=/dev/null
{ [ ! -f path.sh ] || . ./path.sh; . utils/parse_options.sh; } || exit 1
set -eo pipefail

if [ $# != 4 ]; then
  cat >&2 <<EOF
Usage: $0 [options] <data-dir> <lang-dir> <ali> <out-dir>
 e.g.: $0 --test 10% --dev 10% data/all data/lang exp/tri1_ali data/split
  --test B         the test set's size: 10%, 2h, 30m or a number of utterances ($test)
  --dev B          the dev set's size (none)
  --seed N         ($seed)
  --nj N           parallel jobs ($nj)
  --cmd SCRIPT     how to run them: run.pl, queue.pl or slurm.pl, with its options ($cmd)
  --stage N        1 skips to checking the output
  --opts "..."     any other options of kaldi-stab split
EOF
  exit 1
fi
data=$1 lang=$2 ali=$3 dir=$4

for f in "$data/utt2spk" "$lang/phones.txt" "$ali"; do
  [ -e "$f" ] || { echo "$0: no such file $f" >&2; exit 1; }
done
[ ! "$dir" -ef "$data" ] || { echo "$0: the output $dir is the input; choose another" >&2; exit 1; }
read -ra extra <<<"$opts"

if [ "$stage" -le 0 ]; then
  mkdir -p "$dir/log"
  kaldi-stab split --nj "$nj" --cmd "$cmd" --lang "$lang" --seed "$seed" \
    --test "$test" ${dev:+--dev "$dev"} \
    "${extra[@]}" "$data" "$ali" "$dir" 2>&1 | tee "$dir/log/split.log"
fi

if [ "$stage" -le 1 ]; then
  find "$dir" -maxdepth 2 -name utt2spk | sort | while read -r table; do
    utils/validate_data_dir.sh --no-wav --no-text "$(dirname "$table")"
  done
fi
