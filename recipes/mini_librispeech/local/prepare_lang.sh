#!/usr/bin/env bash
# Makes data/lang from a lexicon, and data/lang_test with a bigram of the training transcripts.
set -eo pipefail
[ $# = 1 ] || { echo "Usage: $0 <lexicon>" >&2; exit 1; }

dict=data/local/dict
rm -rf $dict
mkdir -p $dict
# Only the words of the training text can be decoded, and stress is dropped.
awk 'NR == FNR { for (i = 2; i <= NF; i++) seen[$i]; next }
     $1 in seen && $1 != "<UNK>" { for (i = 2; i <= NF; i++) sub(/[0-9]$/, "", $i); $1 = $1; print }' \
  data/train/text "$1" | sort -u >$dict/lexicon.txt
cut -d' ' -f2- $dict/lexicon.txt | tr ' ' '\n' | sort -u | grep -vx -e SIL -e SPN >$dict/nonsilence_phones.txt
echo "<UNK> SPN" >>$dict/lexicon.txt
printf '%s\n' SIL SPN >$dict/silence_phones.txt
echo SIL >$dict/optional_silence.txt
utils/prepare_lang.sh $dict "<UNK>" data/local/lang data/lang

cut -d' ' -f2- data/train/text | python3 utils/lang/make_kn_lm.py -ngram-order 2 | gzip >data/local/words.arpa.gz
utils/format_lm.sh data/lang data/local/words.arpa.gz $dict/lexicon.txt data/lang_test
