#!/usr/bin/env bash
# How many speakers and minutes to record, forecast from a pilot corpus. Comes with kaldi_stab.

stage=0
nj=4
cmd=run.pl
seed=0
target_bound=
speaker_cost=
minute_cost=
opts=

echo "$0 $*"
# shellcheck source=/dev/null
{ [ ! -f path.sh ] || . ./path.sh; . utils/parse_options.sh; } || exit 1
set -eo pipefail

if [ $# != 4 ]; then
  cat >&2 <<EOF
Usage: $0 [options] <data-dir> <lang-dir> <ali> <out-dir>
 e.g.: $0 --speaker-cost 40 --minute-cost 2 data/pilot data/lang exp/tri1_ali exp/plan
  --target-bound B the stability to reach, below 0.5
  --speaker-cost C the cost of one more speaker
  --minute-cost C  the cost of one more minute of speech
  --seed N         ($seed)
  --nj N           parallel jobs ($nj)
  --cmd SCRIPT     how to run them: run.pl, queue.pl or slurm.pl, with its options ($cmd)
  --stage N        above 0, does nothing
  --opts "..."     any other options of kaldi-stab plan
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
  kaldi-stab plan --nj "$nj" --cmd "$cmd" --lang "$lang" --seed "$seed" \
    ${target_bound:+--target-bound "$target_bound"} \
    ${speaker_cost:+--speaker-cost "$speaker_cost"} ${minute_cost:+--minute-cost "$minute_cost"} \
    "${extra[@]}" "$data" "$ali" "$dir" 2>&1 | tee "$dir/log/plan.log"
fi
