#!/usr/bin/env bash
# Aligns a corpus as a Kaldi recipe's first stages do, on two jobs, and writes WORK/phones.ctm and WORK/seconds.
# The time is that of train_mono.sh on the 500 shortest utterances, plus align_si.sh on all of them.
set -eo pipefail
[ $# = 2 ] || { echo "Usage: $0 <corpus> <work>. The corpus has data/train and lexicon.txt." >&2; exit 1; }
corpus=$(realpath "$1")
recipe=$(realpath "$(dirname "$0")/../mini_librispeech")

mkdir -p "$2/data/local/dict"
cd "$2"
cp "$recipe/path.sh" .
ln -sfn "$KALDI_ROOT/egs/wsj/s5/steps" "$KALDI_ROOT/egs/wsj/s5/utils" .
. ./path.sh
export OPENBLAS_NUM_THREADS=1

utils/copy_data_dir.sh "$corpus/data/train" data/train
dict=data/local/dict
{ cat "$corpus/lexicon.txt"; echo "<UNK> SPN"; } | sort -u >$dict/lexicon.txt
cut -d' ' -f2- $dict/lexicon.txt | tr ' ' '\n' | sort -u | grep -vx -e SIL -e SPN >$dict/nonsilence_phones.txt
printf '%s\n' SIL SPN >$dict/silence_phones.txt
echo SIL >$dict/optional_silence.txt
utils/prepare_lang.sh $dict "<UNK>" data/local/lang data/lang
utils/subset_data_dir.sh --shortest data/train 500 data/shortest

started=$(date +%s.%N)
steps/train_mono.sh --nj 2 --cmd run.pl data/shortest data/lang exp/mono
steps/align_si.sh --nj 2 --cmd run.pl data/train data/lang exp/mono exp/mono_ali
awk -v started="$started" -v ended="$(date +%s.%N)" 'BEGIN { print ended - started }' >seconds

ali-to-phones --ctm-output exp/mono/final.mdl "ark:gunzip -c exp/mono_ali/ali.*.gz |" - |
  utils/int2sym.pl -f 5 data/lang/phones.txt >phones.ctm
