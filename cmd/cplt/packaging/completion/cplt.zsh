#compdef cplt
_cplt() {
	local line
	local -a found
	for line in ${(f)"$(command cplt completion zsh --words -- "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"}; do
		found+=("${${line%$'\t'}/$'\t'/:}")
	done
	if (( $#found )); then
		_describe cplt found
	else
		compset -P 1 '--*='
		_files
	fi
}
if [[ $funcstack[1] == _cplt ]]; then _cplt "$@"; else compdef _cplt cplt; fi
