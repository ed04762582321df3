#!/usr/bin/env bash
# Makes data/{train,test} and data/local/dict from a checkout of AN4.
set -eo pipefail
[ $# = 1 ] || { echo "Usage: $0 <an4-dir>" >&2; exit 1; }
corpus=$(cd "$1" && pwd)
[ -f "$corpus/etc/an4.dic" ] || { echo "$0: $corpus is not AN4: it has no etc/an4.dic" >&2; exit 1; }

for part in train test; do
  dir=data/$part
  rm -rf $dir
  mkdir -p $dir
  # A file is an4_clstk/SPEAKER/PROMPT-SPEAKER-b, and its transcript is on the same line of the other list.
  paste "$corpus/etc/an4_$part.fileids" "$corpus/etc/an4_$part.transcription" | tr -d '\r' |
    awk -v wav="$corpus/wav" -v dir=$dir '{
      split($1, path, "/"); split(path[3], name, "-"); utt = path[2] "-" name[1]; words = ""
      for (i = 2; i < NF; i++) if ($i !~ /^<\/?s>$/) words = words " " $i
      print utt, wav "/" $1 ".wav" > (dir "/wav.scp")
      print utt words > (dir "/text")
      print utt, path[2] > (dir "/utt2spk")
    }'
  awk '{print $2, substr($2, 1, 1)}' $dir/utt2spk | sort -u >$dir/spk2gender
  utils/fix_data_dir.sh $dir
done

dict=data/local/dict
rm -rf $dict
mkdir -p $dict
sed -E 's/\([0-9]\)//; s/[[:space:]]+/ /g; s/ $//' "$corpus/etc/an4.dic" >$dict/lexicon.txt
cut -d' ' -f2- $dict/lexicon.txt | tr ' ' '\n' | sort -u >$dict/nonsilence_phones.txt
echo "<UNK> SIL" >>$dict/lexicon.txt
echo SIL | tee $dict/silence_phones.txt >$dict/optional_silence.txt
