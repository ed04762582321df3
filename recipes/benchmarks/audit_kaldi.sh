#!/usr/bin/env bash
# Kaldi's two ways to find bad utterances, for audit_real.py: the likelihood per frame of a monophone alignment,
# and the word edits of steps/cleanup/find_bad_utts.sh. Writes WORK/likelihood.txt and WORK/exp/bad/all_info.txt.
set -eo pipefail
[ $# = 3 ] || { echo "Usage: $0 <data-dir> <lexicon> <work-dir>, with KALDI_ROOT set" >&2; exit 1; }
data=$(realpath "$1") lexicon=$(realpath "$2") nj=${NJ:-2}
mkdir -p "$3/dict" && cd "$3"
ln -sfn "$KALDI_ROOT"/egs/wsj/s5/{steps,utils} .
: >path.sh
export PATH=$PWD/utils:$PATH LC_ALL=C

{ cat "$lexicon"; echo "<UNK> SPN"; } | sort -u >dict/lexicon.txt
cut -d' ' -f2- dict/lexicon.txt | tr ' ' '\n' | sort -u | grep -vx -e SIL -e SPN >dict/nonsilence_phones.txt
printf '%s\n' SIL SPN >dict/silence_phones.txt
echo SIL >dict/optional_silence.txt
utils/prepare_lang.sh dict "<UNK>" lang_work lang
utils/copy_data_dir.sh "$data" data
steps/compute_cmvn_stats.sh data

TIMEFORMAT='TIME %R s wall, %U s user, %S s system'
time steps/train_mono.sh --nj "$nj" data lang exp/mono
time steps/cleanup/find_bad_utts.sh --nj "$nj" data lang exp/mono exp/bad

feats="ark:apply-cmvn --utt2spk=ark:data/utt2spk scp:data/cmvn.scp scp:data/feats.scp ark:- | add-deltas ark:- ark:- |"
gmm-align-compiled --transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=40 \
  exp/mono/final.mdl "ark:gunzip -c exp/mono/fsts.*.gz |" "$feats" ark:/dev/null ark,t:scores.txt
# An utterance that cannot be aligned has no line.
awk 'NR == FNR { frames[$1] = $2; next } { print $1, $2 / frames[$1] }' data/utt2num_frames scores.txt >likelihood.txt
