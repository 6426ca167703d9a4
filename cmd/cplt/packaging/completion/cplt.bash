# bash completion for cplt
_cplt() {
	local word rest
	COMPREPLY=()
	while IFS=$'\t' read -r word rest; do
		COMPREPLY+=("$word")
	done < <(command cplt completion bash --words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _cplt cplt
