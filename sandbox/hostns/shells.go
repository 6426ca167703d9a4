package hostns

import (
	"errors"
	"fmt"
	"os"

	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/snapshot/ipc"
)

// These hand a plain "/bin/bash -c LINE" to the shim, which then judges and logs it. They take the shims' folder.
// A shell that the shim has started has the shim's name in $0.
const (
	bashToShim = `if [[ $0 == /*/bash && $0 != %[1]s/* && $- == hBc && $# == 0 && ! -o pipefail ]]; then
	shopt -q login_shell && exec %[1]s/bash -lc "$BASH_EXECUTION_STRING"
	exec %[1]s/bash -c "$BASH_EXECUTION_STRING"
fi
`
	zshToShim = `if [[ $ZSH_ARGZERO == /*/zsh && $ZSH_ARGZERO != %[1]s/* && ${-%%l} == 569X && $# == 0 && -n $ZSH_EXECUTION_STRING ]]; then
	exec %[1]s/zsh -${-#569X}c "$ZSH_EXECUTION_STRING"
fi
`
)

// writeShellFiles fills the session's folder with what BASH_ENV and ZDOTDIR name.
func writeShellFiles(dir string) (err error) {
	shims := display.Shell(dir + "/" + ipc.BinDir)
	// The system's profile reorders PATH in a login shell. This runs after it.
	restore := "export PATH=" + display.Shell(defaults.Path(dir)) + ":\"$PATH\"\n"
	for name, text := range map[string]string{
		".zshenv":   fmt.Sprintf(zshToShim, shims),
		".zprofile": restore,
		".zshrc":    "HISTFILE=$HOME/.zsh_history\n",
		"bashenv":   fmt.Sprintf(bashToShim, shims) + "shopt -q login_shell && " + restore + "true\n",
	} {
		err = errors.Join(err, os.WriteFile(dir+"/"+name, []byte(text), 0o600))
	}
	return err
}
