#!/usr/bin/env bash
# An alignment as a CTM, TextGrids, an MLF or .lab files. Comes with kaldi_stab.

stage=0
# shellcheck disable=SC2034
nj=1 # accepted so that a recipe can pass its usual options; conversion is one process
cmd=run.pl
to=textgrid
opts=

echo "$0 $*"
# shellcheck source=/dev/null
{ [ ! -f path.sh ] || . ./path.sh; . utils/parse_options.sh; } || exit 1
set -eo pipefail

if [ $# != 4 ]; then
  cat >&2 <<EOF
Usage: $0 [options] <data-dir> <lang-dir> <ali> <out-dir>
 e.g.: $0 --to textgrid data/train data/lang exp/tri1_ali exp/tri1_ali_praat
  --to FORMAT      writes ali.ctm, textgrid/, ali.mlf or lab/ in <out-dir>: ctm, textgrid, mlf or lab ($to)
  --cmd SCRIPT     how to run the job: run.pl, queue.pl or slurm.pl, with its options ($cmd)
  --stage N        above 0, does nothing
  --opts "..."     any other options of kaldi-stab convert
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
  case $to in
    ctm | mlf) out=$dir/ali.$to ;;
    *) out=$dir/$to ;;
  esac
  $cmd "$dir/log/convert.log" kaldi-stab convert --to "$to" --data "$data" --lang "$lang" "${extra[@]}" "$ali" "$out"
  grep -v '^#' "$dir/log/convert.log"
fi
