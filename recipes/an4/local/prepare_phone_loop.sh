#!/usr/bin/env bash
# Makes data/lang_phones, whose words are phones under a bigram of the training text, and the test set's phones.
set -eo pipefail

phones_of() { # in each word's first pronunciation
  awk 'NR == FNR { word = $1; $1 = ""; if (!(word in phones)) phones[word] = $0; next }
       { line = $1; for (i = 2; i <= NF; i++) line = line phones[$i]; print line }' data/local/dict/lexicon.txt "$1"
}

dict=data/local/dict_phones
rm -rf $dict
mkdir -p $dict
cp data/local/dict/{nonsilence_phones,silence_phones,optional_silence}.txt $dict
{ awk '{print $1, $1}' $dict/nonsilence_phones.txt; echo "<UNK> SIL"; } >$dict/lexicon.txt
utils/prepare_lang.sh --position-dependent-phones false $dict "<UNK>" data/local/lang_phones data/local/phone_loop

phones_of data/train/text | cut -d' ' -f2- | python3 utils/lang/make_kn_lm.py -ngram-order 2 | gzip >data/local/phones.arpa.gz
utils/format_lm.sh data/local/phone_loop data/local/phones.arpa.gz $dict/lexicon.txt data/lang_phones
phones_of data/test/text >data/local/test_phones
