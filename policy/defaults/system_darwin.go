package defaults

const (
	fallbackShell = "/bin/zsh"
	pnpmHome      = "~/Library/pnpm"
	userCache     = "~/Library/Caches"
)

var systemPrograms = []string{
	"/usr", "/bin", "/sbin", "/System", "/opt/homebrew", "/nix", "/Library/Developer/CommandLineTools",
	"/Library/Java/JavaVirtualMachines", "/Applications/Xcode.app/Contents", "/var/db/xcode_select_link",
}

var systemFiles = []string{
	"/etc/ssl", "/etc/resolv.conf", "/etc/hosts", "/etc/shells", "/etc/passwd", "/etc/localtime", "/etc/zshrc",
	"/etc/zprofile", "/etc/bashrc", "/etc/profile", "/etc/paths", "/etc/paths.d", "/var/db/mds",
}
