#!/usr/bin/env bash
# Makes data/{train,dev} from Mini LibriSpeech, after fetching whatever the folder lacks. Needs flac.
set -eo pipefail
[ $# = 1 ] || { echo "Usage: $0 <corpus-dir>" >&2; exit 1; }
command -v flac >/dev/null || { echo "$0: install flac" >&2; exit 1; }
mkdir -p "$1"
corpus=$(cd "$1" && pwd)

fetch() { # RESOURCE/FILE
  local file=$corpus/${1#*/}
  [ -f "$file" ] || { curl -fL -o "$file.partial" "https://www.openslr.org/resources/$1" && mv "$file.partial" "$file"; }
}

fetch 11/librispeech-lexicon.txt
for pair in train:train-clean-5 dev:dev-clean-2; do
  dir=data/${pair%:*} name=${pair#*:}
  if [ ! -d "$corpus/LibriSpeech/$name" ]; then
    fetch "31/$name.tar.gz"
    tar -xzf "$corpus/$name.tar.gz" -C "$corpus"
  fi
  rm -rf "$dir"
  mkdir -p "$dir"
  # An utterance is READER-CHAPTER-NUMBER. The speaker is the reader, who is the person, and not the usual chapter.
  cat "$corpus/LibriSpeech/$name"/*/*/*.trans.txt >"$dir/text"
  awk -F'[- ]' -v audio="$corpus/LibriSpeech/$name" -v dir="$dir" '{
    utt = $1 "-" $2 "-" $3
    print utt, $1 > (dir "/utt2spk")
    print utt, "flac -cds \"" audio "/" $1 "/" $2 "/" utt ".flac\" |" > (dir "/wav.scp")
  }' "$dir/text"
  utils/fix_data_dir.sh "$dir"
done
