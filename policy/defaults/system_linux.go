package defaults

const (
	fallbackShell = "/bin/bash"
	pnpmHome      = "$XDG_DATA_HOME/pnpm"
	userCache     = "$XDG_CACHE_HOME"
)

var systemPrograms = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/snap", "/nix", "/run/current-system",
	"/home/linuxbrew/.linuxbrew",
}

// systemFiles may hold "*". The back end writes hosts, resolv.conf, nsswitch.conf, passwd and profile itself.
var systemFiles = []string{
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem",
	"/etc/pki/tls/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/java", "/etc/ca-certificates", "/etc/crypto-policies",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/group", "/etc/shells", "/etc/localtime", "/etc/timezone",
	"/etc/os-release", "/etc/debian_version", "/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/inputrc",
	"/etc/terminfo", "/etc/profile.d", "/etc/bashrc", "/etc/bash.bashrc", "/etc/zshrc", "/etc/zsh", "/etc/fonts",
	"/etc/java*", "/etc/maven", "/etc/groovy", "/etc/chromium*", "/etc/postgresql-common", "/etc/github-copilot",
	"/etc/opencode", "/etc/static", "/etc/profiles", "/sys/devices/system/cpu", "/sys/fs/cgroup",
}
