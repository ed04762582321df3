#!/usr/bin/env bash
# Trains monophones with 1, 2, 4 and then 8 Gaussians a state, and scores each in phones on data/test.
# Writes <exp-dir>/scores: Gaussians, utterances, seconds, reference phones, insertions, deletions, substitutions.
set -eo pipefail
[ $# = 2 ] || { echo "Usage: $0 <data-dir> <exp-dir>" >&2; exit 1; }
data=$1 dir=$2
# A set that has been scored on these features and utterances is not trained again.
trained_on=$(cat "$data/feats.scp" mfcc/*.ark | cksum)
[ ! -f "$dir/scores" ] || [ "$(cat "$dir/trained_on")" != "$trained_on" ] || exit 0
rm -f "$dir"/scores*

features() { apply-cmvn --utt2spk="ark:$1/utt2spk" "scp:$1/cmvn.scp" "scp:$1/feats.scp" ark:- | add-deltas ark:- "ark:$2"; }

states=$(($(wc -l <data/lang/phones/nonsilence.txt) * 3 + 5))
steps/train_mono.sh --nj 1 --totgauss $states --num-iters 16 --max-iter-inc 12 "$data" data/lang "$dir"
utils/mkgraph.sh data/lang_phones "$dir" "$dir/graph"
features "$data" "$dir/train.ark"
features data/test "$dir/test.ark"
size=$(awk '{seconds += $2} END {print NR, seconds}' "$data/utt2dur")

model=$dir/mixed.mdl
cp "$dir/final.mdl" "$model"
cp "$dir/final.occs" "$dir/mixed.occs"
for gaussians in 1 2 4 8; do
  gmm-mixup --mix-up=$((states * gaussians)) --power=0 "$model" "$dir/mixed.occs" "$model"
  gmm-align-compiled --transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=40 \
    "$model" "ark:gunzip -c $dir/fsts.1.gz |" "ark:$dir/train.ark" "ark:$dir/mixed.ali"
  for _ in 1 2 3 4; do
    gmm-acc-stats-ali "$model" "ark:$dir/train.ark" "ark:$dir/mixed.ali" "$dir/mixed.acc"
    gmm-est --write-occs="$dir/mixed.occs" "$model" "$dir/mixed.acc" "$model"
  done
  gmm-decode-faster --acoustic-scale=0.1 --beam=12 "$model" "$dir/graph/HCLG.fst" "ark:$dir/test.ark" ark,t:- |
    utils/int2sym.pl -f 2- data/lang_phones/words.txt |
    compute-wer --text --mode=all ark:data/local/test_phones ark:- |
    tr -d , | awk -v row="$gaussians $size" '/^%WER/ {print row, $6, $7, $9, $11}' >>"$dir/scores.partial"
done
rm "$dir"/{train,test}.ark
echo "$trained_on" >"$dir/trained_on"
mv "$dir/scores.partial" "$dir/scores"
