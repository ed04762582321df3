#!/usr/bin/env bash
# Trains the Montreal Forced Aligner with its defaults on two jobs, and writes its words as WORK/ali/words.ctm.
set -eo pipefail
[ $# = 3 ] || { echo "Usage: $0 <data> <lexicon> <work>. The data's wav.scp names plain files." >&2; exit 1; }
data=$1 lexicon=$2 work=$3

while read -r utt speaker; do
  mkdir -p "$work/corpus/$speaker"
  ln -sf "$(awk -v utt="$utt" '$1 == utt { print $2 }' "$data/wav.scp")" "$work/corpus/$speaker/$utt.wav"
  awk -v utt="$utt" '$1 == utt { $1 = ""; print }' "$data/text" >"$work/corpus/$speaker/$utt.lab"
done <"$data/utt2spk"
grep -v '^<UNK>' "$lexicon" | sed 's/ /\t/' >"$work/dictionary.txt"

export MFA_ROOT_DIR=$work/mfa
time mfa train --clean --num_jobs 2 --output_directory "$work/textgrids" \
  "$work/corpus" "$work/dictionary.txt" "$work/model.zip"
mkdir -p "$work/ali"
kaldi-stab convert --to ctm --level words --data "$data" "$work/textgrids" "$work/ali/words.ctm"
