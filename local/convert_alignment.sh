#!/usr/bin/env bash
# An alignment as a CTM, TextGrids, an MLF or .lab files. Comes with kaldi_stab.

stage=0
# shellcheck disable=SC2034
nj=1 # accepted so that a recipe can pass its usual options; conversion is one process
cmd=run.pl
to=textgrid
opts=

# shellcheck source=kaldi_stab_common.sh
. "$(dirname "$0")/kaldi_stab_common.sh" || exit 1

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
take_arguments "$@"

if [ "$stage" -le 0 ]; then
  case $to in
    ctm | mlf) out=$dir/ali.$to ;;
    textgrid | lab) out=$dir/$to ;;
    *) fail "--to is $to; give ctm, textgrid, mlf or lab" ;;
  esac
  run_queued "$cmd" convert.log kaldi-stab convert --to "$to" --data "$data" --lang "$lang" "${extra[@]}" "$ali" "$out"
fi
