package tree

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"os/exec"
	"time"

	"cplt/policy"
	"cplt/policy/repo"
)

// patience ends a git that says nothing, such as one that waits on a FIFO which the agent left.
const patience = 20 * time.Second

// stream runs git and hands its output to read, which may stop early.
func stream(cmd *exec.Cmd, read func(*bufio.Reader) error) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	timer := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	defer timer.Stop()
	err = read(bufio.NewReaderSize(watchdog{pipe, timer}, 64<<10))
	pipe.Close()
	if err = errors.Join(err, cmd.Wait()); err != nil {
		message, _, _ := bytes.Cut(stderr.Bytes(), []byte("\n"))
		return fmt.Errorf("git: %s (%w)", message, err)
	}
	return nil
}

type watchdog struct {
	io.Reader
	timer *time.Timer
}

func (w watchdog) Read(p []byte) (int, error) {
	w.timer.Reset(patience)
	return w.Reader.Read(p)
}

func output(cmd *exec.Cmd) (out []byte, err error) {
	err = stream(cmd, func(r *bufio.Reader) (err error) {
		out, err = io.ReadAll(io.LimitReader(r, 256<<20))
		return err
	})
	return out, err
}

// privateGit prepares a git that works in a private folder, with nobody's settings.
func privateGit(dir, gitDir string, args ...string) *exec.Cmd {
	cmd := repo.Open(policy.Checkout{}).Command(args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Env, "GIT_DIR="+gitDir, "GIT_CONFIG_GLOBAL="+os.DevNull,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "XDG_CONFIG_HOME="+os.DevNull)
	return cmd
}

// blobHash starts the hash of a blob, with the algorithm that made the hash like.
func blobHash(like string, size int64) hash.Hash { return repo.ObjectHash("blob", size, len(like)) }
