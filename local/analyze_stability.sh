#!/usr/bin/env bash
# How stable each phone's model is, by speakers and tokens. Comes with kaldi_stab.

stage=0
nj=4
cmd=run.pl
seed=0
phones=
speakers=
tokens=
mixtures=
opts=

echo "$0 $*"
# shellcheck source=/dev/null
{ [ ! -f path.sh ] || . ./path.sh; . utils/parse_options.sh; } || exit 1
set -eo pipefail

if [ $# != 4 ]; then
  cat >&2 <<EOF
Usage: $0 [options] <data-dir> <lang-dir> <ali> <out-dir>
 e.g.: $0 data/train data/lang exp/tri1_ali exp/stability
  --phones A,B     the phones to analyse (all)
  --speakers 5,10  speakers in a subset (what the corpus can fill)
  --tokens 10,100  tokens of the phone from each speaker (likewise)
  --mixtures 1,6   Gaussians in a model (1)
  --seed N         ($seed)
  --nj N           parallel jobs ($nj)
  --cmd SCRIPT     how to run them: run.pl, queue.pl or slurm.pl, with its options ($cmd)
  --stage N        above 0, does nothing
  --opts "..."     any other options of kaldi-stab stability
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
  kaldi-stab stability --nj "$nj" --cmd "$cmd" --lang "$lang" --seed "$seed" \
    ${phones:+--phones "$phones"} ${speakers:+--speakers "$speakers"} \
    ${tokens:+--tokens "$tokens"} ${mixtures:+--mixtures "$mixtures"} \
    "${extra[@]}" "$data" "$ali" "$dir" 2>&1 | tee "$dir/log/stability.log"
fi
