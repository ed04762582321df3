# shellcheck shell=bash source=/dev/null
# KALDI_ROOT is Kaldi's source. Its binaries are built there, or are already on PATH, as conda-forge's are.
export KALDI_ROOT=${KALDI_ROOT:?Set KALDI_ROOT to the folder that holds egs/wsj/s5}
[ ! -f "$KALDI_ROOT/tools/env.sh" ] || . "$KALDI_ROOT/tools/env.sh"
. "$KALDI_ROOT/tools/config/common_path.sh"
export PATH=$PWD/utils:$KALDI_ROOT/tools/openfst/bin:$PATH
export LC_ALL=C
