package tree

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"cplt/policy/safefile"
)

// The standby is a process that makes the later copies if cplt is killed first. It shares their open
// files, and so their leases. It is given its orders as descriptor 3, and the files after that.
const (
	standbyRole = "cplt-standby"
	ordersFile  = "orders.json" // Locked for as long as the standby lives.
	ordersFD    = 3
)

type order struct {
	To   Path
	Stat Stat
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == standbyRole {
		standBy()
		os.Exit(0)
	}
}

func standBy() {
	_, _ = io.Copy(io.Discard, os.Stdin) // Only cplt's death closes it.
	var orders []order
	file := os.NewFile(ordersFD, ordersFile)
	defer file.Close()
	_ = json.NewDecoder(io.NewSectionReader(file, 0, 1<<62)).Decode(&orders)
	for i, o := range orders {
		c := laterCopy{order: o, file: os.NewFile(uintptr(ordersFD+1+i), "")}
		if !safefile.Exists(string(o.To)) {
			_ = c.copy(func() bool { return false }) // The report names what undo lacks.
		}
		c.release()
	}
}

// startStandby returns what ends it.
func startStandby(dir string, copies []*laterCopy) (end func(), err error) {
	file, err := os.OpenFile(filepath.Join(dir, ordersFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{standbyRole}, Dir: "/", Env: []string{},
		ExtraFiles: []*os.File{file}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	var orders []order
	for _, c := range copies {
		orders, cmd.ExtraFiles = append(orders, c.order), append(cmd.ExtraFiles, c.file)
	}
	if err := json.NewEncoder(file).Encode(orders); err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, err
	}
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = os.Remove(file.Name())
	}, cmd.Start()
}

// awaitStandby returns once a killed session's copies are made.
func awaitStandby(dir string) {
	if file, err := os.Open(filepath.Join(dir, ordersFile)); err == nil {
		defer file.Close()
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
		_ = os.Remove(file.Name())
	}
}
