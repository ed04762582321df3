#!/usr/bin/env bash
# What the scripts that come with kaldi_stab share. Sourcing it reads path.sh and parses the caller's options.

fail() {
  echo "$0: $1" >&2
  exit 1
}

# Sets data, lang, ali (empty if it is left out) and dir from <data> <lang> [<ali>] <out>, and extra from --opts.
take_arguments() {
  local path paths=()
  for path in "$@"; do
    [ -n "$path" ] || fail "an argument is empty"
    [[ $path != -* ]] || path=./$path
    paths+=("$path")
  done
  data=${paths[0]} lang=${paths[1]} ali='' dir=${paths[$# - 1]}
  [ $# != 4 ] || ali=${paths[2]}

  [ -f "$lang" ] || [ -f "$lang/phones.txt" ] || fail "no such file $lang/phones.txt"
  for path in "$data/utt2spk" ${ali:+"$ali"}; do
    [ -e "$path" ] || fail "no such file $path"
  done
  for path in "$data" "$lang" ${ali:+"$ali"}; do
    [ ! "$dir" -ef "$path" ] || fail "the output $dir is the input; choose another"
  done
  # With <out> forgotten, the alignment would be taken for it.
  if [ -z "$ali" ] && { [ -f "$dir" ] || [ -f "$dir/ali.1.gz" ]; }; then
    fail "$dir is not an output folder; if it is the alignment, give the output after it"
  fi
  read -rd '' -a extra <<<"${opts:-}" || true
}

# run_logged COMMAND OPTION... runs kaldi-stab on the arguments that take_arguments found.
run_logged() {
  local lang_option=--lang
  [ ! -f "$lang" ] || lang_option=--lexicon
  mkdir -p "$dir/log"
  # Appends, so that a run which is refused spoils no log of the run that holds <out>.
  kaldi-stab "$@" $lang_option "$lang" "${extra[@]}" "$data" ${ali:+"$ali"} "$dir" 2>&1 | tee -a "$dir/log/$1.log"
}

# Whether Kaldi's scripts, which paste their arguments into bash, pass a word on unchanged.
is_plain() {
  local LC_ALL=C
  [[ $1 =~ ^[A-Za-z0-9_./+,@-]+$ ]]
}

# with_plain_name FOLDER FUNCTION ARGUMENT... calls FUNCTION with a plain name for FOLDER, then the arguments.
with_plain_name() {
  local folder=$1 name=$1 status=0
  if ! is_plain "$folder"; then
    name=.kaldi_stab.$$.$RANDOM
    ln -s "$folder" "$name"
  fi
  "$2" "$name" "${@:3}" || status=$?
  [ "$name" = "$folder" ] || rm "$name"
  return $status
}

# submit OUT CMD LOG WORD... hands one job to a queue script. A word that is not plain goes as $'\x..' escapes.
submit() {
  local queue word words=()
  read -ra queue <<<"$2"
  for word in "${@:4}"; do
    is_plain "$word" || word="\$'$(printf %s "$word" | od -An -v -tx1 | tr -d ' \n' | sed 's/../\\x&/g')'"
    words+=("$word")
  done
  "${queue[@]}" "$1/log/$3" "${words[@]}"
}

# run_queued CMD LOG WORD... runs one job, and shows the log that it leaves in <out>/log/.
run_queued() {
  local status=0
  mkdir -p "$dir/log"
  with_plain_name "$dir" submit "$@" || status=$?
  grep -v '^#' "$dir/log/$2" || true
  return $status
}

validate() {
  local optional=(--no-wav --no-text)
  [ -f "$1/feats.scp" ] || optional+=(--no-feats)
  utils/validate_data_dir.sh "${optional[@]}" "$1"
}

# Runs Kaldi's validation on <out>, or on those of its folders that kaldi-stab wrote. A .backup is not one of them.
validate_outputs() {
  local folder found=false
  for folder in "$dir" "$dir"/*; do
    [ -f "$folder/utt_list" ] || continue
    found=true
    with_plain_name "$folder" validate || fail "$folder is not a valid data directory"
  done
  $found || fail "$dir holds no data directory from kaldi-stab; run from --stage 0"
}

if [ "${BASH_SOURCE[0]}" = "$0" ]; then
  echo "Usage: $0 is sourced by the other scripts of kaldi_stab, and does nothing by itself." >&2
  exit 1
fi
echo "$0 $*"
# shellcheck source=/dev/null
[ ! -f path.sh ] || . ./path.sh || exit 1

# utils/parse_options.sh passes each value through eval, so it is given the name of a variable that holds the value.
# shellcheck disable=SC2034
option_values=("$@")
option_words=("$@")
for ((position = 0; position < $#; position += 2)); do
  option=${option_words[position]}
  [[ $option == --* && $option != --help && $option != *=* ]] || break
  [[ $option =~ ^--[a-z][a-z0-9_-]*$ ]] || fail "invalid option $option"
  ((position + 1 < $#)) || fail "$option needs a value"
  [ "$option" = --config ] || option_words[position + 1]="\${option_values[$((position + 1))]}"
done
set -- "${option_words[@]}"
# With no arguments left, the caller prints its usage.
[[ ${1:-} != --help && ${1:-} != -h ]] || set --
# shellcheck source=/dev/null
. utils/parse_options.sh || exit 1
[[ ${stage:-0} =~ ^-?[0-9]+$ ]] || fail "--stage is $stage; give a whole number"
set -eo pipefail
