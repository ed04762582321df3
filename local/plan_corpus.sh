#!/usr/bin/env bash
# What more speakers or minutes will buy, forecast from a pilot corpus. Comes with kaldi_stab.

stage=0
nj=4
cmd=run.pl
seed=0
money=
target_gain=
target_bound=
speaker_cost=
minute_cost=
opts=

# shellcheck source=kaldi_stab_common.sh
. "$(dirname "$0")/kaldi_stab_common.sh" || exit 1

if [ $# != 3 ] && [ $# != 4 ]; then
  cat >&2 <<EOF
Usage: $0 [options] <data-dir> <lang-dir> [<ali>] <out-dir>
 e.g.: $0 --speaker-cost 40 --minute-cost 2 data/pilot data/lang exp/plan
A lexicon file may stand in place of <lang-dir>. With no <ali>, the corpus is aligned first.
  --money C        give the best design for this sum
  --target-gain G  give the cheapest design for this fall in error, such as 20%
  --target-bound B give the cheapest design for this model overlap, below 0.5
  --speaker-cost C the cost of one more speaker
  --minute-cost C  the cost of one more minute of speech
  --seed N         the random seed ($seed)
  --nj N           parallel jobs ($nj)
  --cmd SCRIPT     how to run them: run.pl, queue.pl or slurm.pl, with its options ($cmd)
  --stage N        above 0, does nothing
  --opts "..."     any other options of kaldi-stab plan
EOF
  exit 1
fi
take_arguments "$@"

if [ "$stage" -le 0 ]; then
  run_logged plan --nj "$nj" --cmd "$cmd" --seed "$seed" \
    ${money:+--money "$money"} ${target_gain:+--target-gain "$target_gain"} \
    ${target_bound:+--target-bound "$target_bound"} \
    ${speaker_cost:+--speaker-cost "$speaker_cost"} ${minute_cost:+--minute-cost "$minute_cost"}
fi
