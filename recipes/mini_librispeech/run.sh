#!/usr/bin/env bash
# The usual monophone and triphone stages, with the triphones trained on a selected subset and scored in words.
# Usage: KALDI_ROOT=... ./run.sh [--corpus DIR | --prepared DIR] [--stage N]

corpus=data/download # holds LibriSpeech/{train-clean-5,dev-clean-2} and librispeech-lexicon.txt; fetched if it does not
prepared=            # or start from DIR/data/{train,dev}, which have features, and DIR/lexicon.txt
stage=0
nj=2
budget=10%

. ./cmd.sh
. ./path.sh
for folder in steps utils; do [ -e $folder ] || ln -s "$KALDI_ROOT/egs/wsj/s5/$folder" .; done
. utils/parse_options.sh || exit 1
set -eo pipefail
kaldi-stab install-scripts local
jobs=(--nj "$nj" --cmd "$train_cmd")

if [ "$stage" -le 0 ]; then
  if [ -n "$prepared" ]; then
    for part in train dev; do
      kaldi-stab subset --utt-list "$prepared/data/$part/utt2spk" "$prepared/data/$part" data/$part
    done
    local/prepare_lang.sh "$prepared/lexicon.txt"
  else
    local/prepare_data.sh "$corpus"
    for part in train dev; do
      steps/make_mfcc.sh "${jobs[@]}" data/$part exp/make_mfcc/$part mfcc
      steps/compute_cmvn_stats.sh data/$part exp/make_mfcc/$part mfcc
    done
    local/prepare_lang.sh "$corpus/librispeech-lexicon.txt"
  fi
fi

if [ "$stage" -le 1 ]; then
  # Nothing is aligned yet, and a flat start wants short utterances.
  utils/subset_data_dir.sh --shortest data/train $(($(wc -l <data/train/utt2spk) / 4)) data/train_short
  steps/train_mono.sh "${jobs[@]}" --boost-silence 1.25 --num-iters 30 --max-iter-inc 22 data/train_short data/lang exp/mono
  steps/align_si.sh "${jobs[@]}" --boost-silence 1.25 data/train data/lang exp/mono exp/mono_ali
fi

if [ "$stage" -le 2 ]; then
  local/analyze_stability.sh "${jobs[@]}" data/train data/lang exp/mono_ali exp/stability
  local/plan_corpus.sh "${jobs[@]}" --speaker-cost 40 --minute-cost 2 data/train data/lang exp/mono_ali exp/plan
fi

if [ "$stage" -le 3 ]; then
  local/select_data.sh "${jobs[@]}" --budget "$budget" data/train data/lang exp/mono_ali data/train_match
  # For comparison: a random draw of that duration, and Kaldi's evenly spaced utterances, as many as the draw has.
  local/select_data.sh "${jobs[@]}" --budget "$budget" --method random data/train data/lang exp/mono_ali data/train_random
  utils/subset_data_dir.sh data/train "$(wc -l <data/train_random/utt2spk)" data/train_even
fi

for set in match random even; do
  if [ "$stage" -le 4 ]; then
    steps/align_si.sh "${jobs[@]}" --boost-silence 1.25 data/train_$set data/lang exp/mono exp/mono_ali_$set
    steps/train_deltas.sh --cmd "$train_cmd" --boost-silence 1.25 --num-iters 25 --max-iter-inc 18 --realign-iters "10 20" \
      500 3000 data/train_$set data/lang exp/mono_ali_$set exp/tri1_$set
  fi
  if [ "$stage" -le 5 ]; then
    utils/mkgraph.sh data/lang_test exp/tri1_$set exp/tri1_$set/graph
    steps/decode.sh --nj "$nj" --cmd "$decode_cmd" --beam 11 --max-active 2000 --lattice-beam 4 --skip-scoring true \
      exp/tri1_$set/graph data/dev exp/tri1_$set/decode_dev
    steps/score_kaldi.sh --cmd "$decode_cmd" --min-lmwt 10 --max-lmwt 17 --word-ins-penalty 0.0 --stats false \
      data/dev exp/tri1_$set/graph exp/tri1_$set/decode_dev
  fi
done

for set in match random even; do
  awk '{seconds += $2} END {printf "%d utterances, %.0f s: ", NR, seconds}' data/train_$set/utt2dur
  cat exp/tri1_$set/decode_dev/scoring_kaldi/best_wer
done | tee exp/RESULTS
