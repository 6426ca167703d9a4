package defaults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"cplt/policy"
)

// RowOfVersion returns the row that fits the installed version of a session's agent.
func RowOfVersion(p *policy.Policy) policy.AgentRow {
	if row := p.Agent.Row; row.Older != nil && ProgramHolds(p, row.Marker) {
		return *row.Older
	}
	return p.Agent.Row
}

// ProgramHolds searches the agent's compiled program for a word, which is quicker than asking it.
// The program is large, so the answer is kept.
func ProgramHolds(p *policy.Policy, word string) bool {
	info, err := os.Stat(p.Agent.Path)
	if err != nil {
		return false
	}
	note := filepath.Join(p.Dirs.Cache, "agents",
		fmt.Sprintf("%s-%s-%d-%d", p.Agent.Name, word, info.Size(), info.ModTime().UnixNano()))
	text, _ := os.ReadFile(note)
	if answer, err := strconv.ParseBool(string(text)); err == nil {
		return answer
	}
	answer := holds(p.Agent.Path, int(info.Size()), word)
	if os.MkdirAll(filepath.Dir(note), 0o700) == nil {
		_ = os.WriteFile(note, []byte(strconv.FormatBool(answer)), 0o600)
	}
	return answer
}

func holds(path string, size int, text string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	content, err := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_PRIVATE)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Munmap(content) }()
	return !bytes.HasPrefix(content, []byte("#!")) && bytes.Contains(content, []byte(text))
}
