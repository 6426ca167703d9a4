package seatbelt

import (
	"regexp"
	"slices"

	"cplt/policy"
	"cplt/policy/defaults"
)

// base closes what the import opens and what "deny default" leaves out, so that the lists below are complete.
// Another process's environment can be read through either process-info-pidinfo or a sysctl.
//
//nolint:lll // A rule of the profile is one line.
const base = `(version 1)
(deny default)
(import "/System/Library/Sandbox/Profiles/bsd.sb")
(deny file-link file-clone mach-lookup network-outbound sysctl-read user-preference-read process-info* process-info-pidinfo)
(allow process-fork file-ioctl pseudo-tty ipc-posix-sem process-info-listpids)
(allow signal process-info* process-info-pidinfo (target self) (target same-sandbox))
(allow file-read* (literal "/") (literal "/dev") (regex "^/dev/std(in|out|err)$"))
(allow file-read* file-write* (subpath "/dev/fd") (regex "^/dev/(null|zero|random|urandom|tty|ptmx)$"))
(allow file-read* file-write* (require-all (regex "^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
`

// services are the Mach services that programs need to start, to find users, to watch files and to check certificates.
// SecurityServer serves TLS. The Keychain's items lie in files that stay closed,
// and behind services that are not listed.
var services = []string{
	"com.apple.bsd.dirhelper", "com.apple.cfprefsd.agent", "com.apple.cfprefsd.daemon", "com.apple.diagnosticd",
	"com.apple.FSEvents", "com.apple.logd", "com.apple.logd.events", "com.apple.PowerManagement.control",
	"com.apple.secinitd", "com.apple.SecurityServer", "com.apple.system.DirectoryService.libinfo_v1",
	"com.apple.system.logger", "com.apple.system.notification_center", "com.apple.system.opendirectoryd.libinfo",
	"com.apple.system.opendirectoryd.membership", "com.apple.SystemConfiguration.configd",
	"com.apple.SystemConfiguration.DNSConfiguration", "com.apple.trustd", "com.apple.trustd.agent",
	"com.apple.fonts", "com.apple.FontObjectsServer", "com.apple.lsd.mapdb",
}

// launchServices start applications, and let one register itself.
var launchServices = []string{
	"com.apple.coreservices.launchservicesd", "com.apple.CoreServices.coreservicesd",
	"com.apple.coreservices.quarantine-resolver",
}

// browserServices are what Chromium asks for, even when headless.
var browserServices = []string{
	"com.apple.windowserver.active", "com.apple.CARenderServer",
	"com.apple.MTLCompilerService", "com.apple.tccd.system",
	"com.apple.distributed_notifications@Uv3", "com.apple.DiskArbitration.diskarbitrationd",
}

// ownBrowsers matches the services through which a test browser's processes find each other.
const ownBrowsers = `^(org\.chromium|com\.google\.chrome\.for\.testing|com\.electron\.cypress)\.`

// sysctls are starts of names. "kern.proc." lists processes, and does not match kern.procargs2.
var sysctls = []string{
	"hw.", "machdep.", "sysctl.", "vm.", "user.", "net.routetable.", "net.inet", "security.mac.", "kern.argmax",
	"kern.bootargs", "kern.boottime", "kern.hostname", "kern.hv_", "kern.iossupportversion", "kern.ipc.", "kern.max",
	"kern.ngroups", "kern.os", "kern.proc.", "kern.secure_kernel", "kern.sysv.", "kern.tcsm_", "kern.usrstack",
	"kern.version", "kern.willshutdown",
}

// preferences are the domains for the locale, and for Xcode's licence.
var preferences = []string{"kCFPreferencesAnyApplication", "com.apple.dt.Xcode", "com.apple.security"}

// sharedMemory are the starts of the names that Python, PostgreSQL, PyTorch and Apple's libraries use.
var sharedMemory = []string{"/psm_", "psm_", "/PostgreSQL.", "/torch_", "com.apple.AppleDatabaseChanged"}

const userFolders = `^/private/var/folders/[^/]+/[^/]+`

// temporaryFiles are the places in the shared temporary folders that programs use whatever TMPDIR says.
var temporaryFiles = []string{
	userFolders + `/T/tmp\.`,                       // mktemp.
	userFolders + `/T/TemporaryItems(/NSIRD_.*)?$`, // Foundation's atomic writes.
	userFolders + `/C/mds(/|$)`,                    // The Security framework.
	`^/private/(var/)?tmp/sh-(thd|np)`,             // Here-documents in Apple's bash.
	`^/private/tmp/\.dotnet`,                       // Named mutexes.
}

var mktempFolder = regexp.MustCompile(userFolders + `/T/[^/]+`)

// temporaryVariables move what would otherwise lie in those folders. The host's git trusts xcrun's cache.
var temporaryVariables = []struct{ name, below string }{
	{"xcrun_db", "/xcrun_db"}, {"TMPPREFIX", "/zsh"}, {"CLANG_MODULE_CACHE_PATH", "/clang"},
	{"CLAUDE_CODE_TMPDIR", ""}, {"MAC_CHROMIUM_TMPDIR", ""},
}

func each(kind string, words ...string) (filters []string) {
	for _, word := range words {
		filters = append(filters, filter(kind, word))
	}
	return filters
}

func (f *profile) system() {
	f.rule("allow", "mach-lookup", each("global-name", services...)...)
	f.rule("allow", "sysctl-read", each("sysctl-name-prefix", sysctls...)...)
	// Java's and V8's reads.
	f.rule("allow", "sysctl-write", each("sysctl-name", "kern.grade_cputype", "kern.tcsm_enable")...)
	f.rule("allow", "user-preference-read", each("preference-domain", preferences...)...)
	f.rule("allow", "ipc-posix-shm*", each("ipc-posix-name-prefix", sharedMemory...)...)
	allow := f.policy.Allow
	if allow.Clipboard {
		f.rule("allow", "mach-lookup", each("global-name", "com.apple.pasteboard.1")...)
	}
	if allow.Browser {
		f.WriteString("(allow lsopen)\n")
		f.rule("allow", "mach-lookup", each("global-name", launchServices...)...)
	}
	if allow.CacheExecAny || slices.Contains(allow.CacheExec, "ms-playwright") ||
		slices.Contains(allow.CacheExec, "Cypress") {
		f.WriteString("(allow syscall* iokit-open-user-client)\n")
		f.rule("allow", "system-socket", "(socket-domain AF_UNIX)")
		f.rule("allow", "mach-register mach-lookup", filter("global-name-regex", ownBrowsers))
		f.rule("allow", "mach-lookup", each("global-name", slices.Concat(launchServices, browserServices)...)...)
	}
}

func (f *profile) temporaryFolders() {
	f.section("The shared temporary folders")
	f.rule("allow", names(policy.Read|policy.Write), each("regex", temporaryFiles...)...)
	f.rule("allow", "file-write-data", literal("/private/var/tmp")) // Bash asks access() before it writes there.
	if f.policy.Allow.JVMAttach {
		f.rule("allow", names(policy.Read|policy.Write), regex(userFolders+`/T/(hsperfdata_|\.(java|attach)_pid)`))
	}
	if f.policy.Allow.MSBuild {
		f.rule("allow", names(policy.Read|policy.Write), regex(msbuildSocket))
	}
	// A folder from mktemp that holds a grant is the user's.
	var closed []string
	for _, grant := range f.files.Grants {
		top := mktempFolder.FindString(grant.Path)
		if defaults.IsMktemp(top) && !slices.Contains(closed, subpath(top)) {
			closed = append(closed, subpath(top))
		}
	}
	f.rule("deny", names(policy.Read|policy.Write), closed...)
}
