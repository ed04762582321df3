#!/usr/bin/env bash
# Nagórski, Boves and Steeneken's experiment on AN4: phone recognition from selected and from random training sets.
# Usage: KALDI_ROOT=... ./run.sh [--corpus DIR] [--stage N]

corpus=data/download/an4 # a checkout of github.com/cmusphinx/an4; cloned if it is not there
stage=0
nj=2
sizes="5 10 20 40" # percent of the training set
draws="1 2 3"      # the seeds of the random sets

. ./cmd.sh
. ./path.sh
for folder in steps utils; do [ -e $folder ] || ln -s "$KALDI_ROOT/egs/wsj/s5/$folder" .; done
. utils/parse_options.sh || exit 1
set -eo pipefail
kaldi-stab install-scripts local

if [ "$stage" -le 0 ]; then
  [ -d "$corpus" ] || git clone --depth 1 https://github.com/cmusphinx/an4.git "$corpus"
  local/prepare_data.sh "$corpus"
  utils/prepare_lang.sh --position-dependent-phones false data/local/dict "<UNK>" data/local/lang data/lang
  local/prepare_phone_loop.sh
fi

if [ "$stage" -le 1 ]; then
  for part in train test; do
    steps/make_mfcc.sh --nj "$nj" --cmd "$train_cmd" data/$part exp/make_mfcc/$part mfcc
    steps/compute_cmvn_stats.sh data/$part exp/make_mfcc/$part mfcc
  done
fi

if [ "$stage" -le 2 ]; then
  # As in the paper, the alignment comes from a model of a random fifth.
  kaldi-stab select --method random --budget 20% data/train data/train_fifth
  steps/train_mono.sh --nj "$nj" --cmd "$train_cmd" --totgauss 400 data/train_fifth data/lang exp/mono
  steps/align_si.sh --nj "$nj" --cmd "$train_cmd" data/train data/lang exp/mono exp/mono_ali
fi

# A set is named equal-size-method-seed. The paper gave its sets equal numbers of utterances, which favours a method
# that picks long ones, so there are sets of equal seconds too.
sets=()
for size in $sizes; do
  for equal in utterances seconds; do
    sets+=("$equal-$size-match-0" "$equal-$size-pca-0")
    for seed in $draws; do sets+=("$equal-$size-random-$seed"); done
  done
done

if [ "$stage" -le 3 ]; then
  for set in "${sets[@]}"; do
    IFS=- read -r equal size method seed <<<"$set"
    budget=$size%
    [ "$equal" = seconds ] || budget=$(($(wc -l <data/train/utt2spk) * size / 100))
    local/select_data.sh --nj "$nj" --cmd "$train_cmd" --method "$method" --budget "$budget" --seed "$seed" \
      --opts "--cache-dir exp/cache" data/train data/lang exp/mono_ali "data/sets/$set"
  done
fi

if [ "$stage" -le 4 ]; then
  printf '%s\n' "${sets[@]}" |
    xargs -P "$nj" -I SET bash -c "$train_cmd exp/sets/SET/log/all.log local/train_and_score.sh data/sets/SET exp/sets/SET"
fi

if [ "$stage" -le 5 ]; then
  local/summarize.py exp/phone_scores.svg "${sets[@]/#/exp/sets/}" | tee exp/RESULTS
fi
