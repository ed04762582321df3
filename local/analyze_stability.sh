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

# shellcheck source=kaldi_stab_common.sh
. "$(dirname "$0")/kaldi_stab_common.sh" || exit 1

if [ $# != 3 ] && [ $# != 4 ]; then
  cat >&2 <<EOF
Usage: $0 [options] <data-dir> <lang-dir> [<ali>] <out-dir>
 e.g.: $0 data/train data/lang exp/tri1_ali exp/stability
A lexicon file may stand in place of <lang-dir>. With no <ali>, the corpus is aligned first.
  --phones A,B     the phones to analyse (all)
  --speakers 5,10  speakers in a subset (what the corpus can fill)
  --tokens 10,100  tokens of the phone from each speaker (likewise)
  --mixtures 1,6   Gaussians in a model (1)
  --seed N         the random seed ($seed)
  --nj N           parallel jobs ($nj)
  --cmd SCRIPT     how to run them: run.pl, queue.pl or slurm.pl, with its options ($cmd)
  --stage N        above 0, does nothing
  --opts "..."     any other options of kaldi-stab stability
EOF
  exit 1
fi
take_arguments "$@"

if [ "$stage" -le 0 ]; then
  run_logged stability --nj "$nj" --cmd "$cmd" --seed "$seed" \
    ${phones:+--phones "$phones"} ${speakers:+--speakers "$speakers"} \
    ${tokens:+--tokens "$tokens"} ${mixtures:+--mixtures "$mixtures"}
fi
