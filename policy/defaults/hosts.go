// Package defaults holds what cplt knows about agents, tools and hosts, as tables.
package defaults

// Blocklist holds services whose main use from an agent is to carry data out.
var Blocklist = []string{
	"webhook.site", "pipedream.com", "requestbin.com", "hookbin.com", "beeceptor.com",
	"pastebin.com", "paste.ee", "hastebin.com", "dpaste.org", "rentry.co",
	"transfer.sh", "file.io", "0x0.st", "catbox.moe", "gofile.io",
	"ngrok.io", "ngrok-free.app", "localtunnel.me", "serveo.net", "localhost.run", "loca.lt",
	"ipinfo.io", "ifconfig.me", "icanhazip.com", "ipify.org", "checkip.amazonaws.com",
}

// Registries are the package hosts of the default allowlist. npm's registry and
// Go's proxy are not among them: those come from the user's own tool settings.
var Registries = []string{
	"registry.yarnpkg.com", "repo.maven.apache.org", "plugins.gradle.org", "plugins-artifacts.gradle.org",
	"crates.io", "static.crates.io", "pypi.org", "files.pythonhosted.org", "packages.confluent.io", "jitpack.io",
}
