#!/usr/bin/env bash
# The subset worth training on, in place of utils/subset_data_dir.sh. Comes with kaldi_stab.

stage=0
nj=4
cmd=run.pl
seed=0
budget=10%
method=match
target=
opts=

echo "$0 $*"
# shellcheck source=/dev/null
{ [ ! -f path.sh ] || . ./path.sh; . utils/parse_options.sh; } || exit 1
set -eo pipefail

if [ $# != 4 ]; then
  cat >&2 <<EOF
Usage: $0 [options] <data-dir> <lang-dir> <ali> <out-data-dir>
 e.g.: $0 --budget 5% data/train data/lang exp/mono_ali data/train_5pc
  --budget B       5%, 2h, 30m, 90s or a number of utterances ($budget)
  --method M       match, pca or random ($method)
  --target DIR     a data directory of the speech to suit
  --seed N         ($seed)
  --nj N           parallel jobs ($nj)
  --cmd SCRIPT     how to run them: run.pl, queue.pl or slurm.pl, with its options ($cmd)
  --stage N        1 skips to checking the output
  --opts "..."     any other options of kaldi-stab select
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
  kaldi-stab select --nj "$nj" --cmd "$cmd" --lang "$lang" --seed "$seed" \
    --budget "$budget" --method "$method" ${target:+--target "$target"} \
    "${extra[@]}" "$data" "$ali" "$dir" 2>&1 | tee "$dir/log/select.log"
fi

if [ "$stage" -le 1 ]; then
  find "$dir" -maxdepth 2 -name utt2spk | sort | while read -r table; do
    utils/validate_data_dir.sh --no-wav --no-text "$(dirname "$table")"
  done
fi
