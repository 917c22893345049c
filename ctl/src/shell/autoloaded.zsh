
# From fpath, this file is run by the first Tab, which is waiting for its answer.
if [[ ${funcstack[1]-} == _ccamctl ]]; then
  _clap_dynamic_completer_ccamctl "$@"
fi
