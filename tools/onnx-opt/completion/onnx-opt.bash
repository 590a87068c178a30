# Completion of onnx-opt and onnx-reduce for Bash. The command itself says what fits.
_onnx_opt() {
  # Bash would cut the words at each = and :.
  local line=${COMP_LINE:0:COMP_POINT} words word candidate
  read -a words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  word=${words[${#words[@]} - 1]#[\"\']}
  COMPREPLY=()
  while IFS= read -r candidate; do
    COMPREPLY+=("$candidate")
  done < <("$1" --complete "${words[${#words[@]} - 2]}" "$word" 2>/dev/null)
  # Bash offers files by itself only if there is nothing else, but a pipeline or a target may be either.
  if [[ ${#COMPREPLY[@]} != 0 && $line =~ --(pipeline|target)[=\ ][^\ ]*$ ]]; then
    while IFS= read -r candidate; do
      COMPREPLY+=("$(printf %q "$candidate")")
    done < <(compgen -f -X '!*.y*ml' -- "${word#-*=}")
  fi
  if [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *= ]]; then
    compopt -o nospace 2>/dev/null
  fi
  return 0
}
complete -o default -F _onnx_opt onnx-opt onnx-reduce
