// Package channel is what a shim and the supervisor agree on: the layout of
// the session folder, and the messages on its socket. It runs before every git
// and shell command, so it uses system calls directly.
package channel

import (
	"os"
	"strings"
	"syscall"

	"cplt/policy"
)

// Names in the session folder.
const (
	Binary       = "cplt"
	BinDir       = "bin"
	Socket       = "inbox"
	SettingsFile = "cplt-shims"
)

// Settings is the part of the snapshot that the frequent commands need.
type Settings struct {
	Shell     policy.Mode
	BeforeGit bool // The supervisor has work to do before git reads the working tree.
}

const beforeGit = "before-git"

// Encode gives the content of SettingsFile.
func (s Settings) Encode() []byte {
	if s.BeforeGit {
		return []byte(string(s.Shell) + " " + beforeGit)
	}
	return []byte(s.Shell)
}

// Session is a session folder as the sandbox sees it.
type Session struct {
	Dir string
	Settings
}

// Locate finds the session folder from where this program lies.
func Locate() (Session, bool) {
	// With namespaces the binary is mounted in the folder. Elsewhere the
	// folder holds a link to it, which only the path that was run leads through.
	if exe, err := os.Executable(); err == nil {
		if session, ok := beside(exe); ok {
			return session, true
		}
	}
	for _, path := range []string{ExecPath(), os.Args[0]} {
		for hops := 0; hops < 16 && strings.Contains(path, "/"); hops++ {
			if session, ok := beside(path); ok {
				return session, true
			}
			path = follow(path)
		}
	}
	return Session{}, false
}

// follow returns where a symlink points, or "" for any other path.
func follow(path string) string {
	target, err := os.Readlink(path)
	if err != nil || target[0] == '/' {
		return target
	}
	dir := path[:strings.LastIndexByte(path, '/')+1]
	if parent, ok := strings.CutSuffix(dir, "/"+BinDir+"/"); ok && target == "../"+Binary {
		if _, err := os.Readlink(parent + "/" + BinDir); err != nil {
			return parent + "/" + Binary
		}
	}
	return dir + target
}

func beside(binary string) (Session, bool) {
	dir, ok := strings.CutSuffix(binary, "/"+Binary)
	if !ok {
		return Session{}, false
	}
	fd, err := syscall.Open(dir+"/"+SettingsFile, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return Session{}, false
	}
	defer syscall.Close(fd)
	var data [64]byte
	n, err := syscall.Read(fd, data[:])
	if err != nil {
		return Session{}, false
	}
	mode, flag, _ := strings.Cut(string(data[:n]), " ")
	return Session{dir, Settings{Shell: policy.Mode(mode), BeforeGit: flag == beforeGit}}, true
}
