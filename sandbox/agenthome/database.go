package agenthome

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
	"cplt/sandbox/confine"
)

// The scripts need SQLite, which would add 5 MB to cplt.
// The agent's own program has it, in the version that wrote the file.
var (
	//go:embed database_server.js
	serverScript string
	//go:embed database.js
	syncScript string
)

// asBun has a program that Bun has compiled run a script in the place of its own.
const asBun = "BUN_BE_BUN"

const databaseTimeout = 2 * time.Minute

type databaseJob struct {
	Host    string            `json:"hostPath"`
	Own     string            `json:"ownPath"`
	Earlier string            `json:"earlierPath"`
	Project string            `json:"project"`
	Known   map[string]string `json:"known"` // The state of each conversation when the two sides last agreed.
}

type databaseResult struct {
	Known  map[string]string `json:"known"`
	Failed map[string]string `json:"failed"` // Why, by id.
}

// syncDatabase copies the project's conversations both ways, if either database has changed.
func (f *folder) syncDatabase() {
	name := f.Database.Name
	if name == "" {
		return
	}
	job := databaseJob{Own: filepath.Join(f.Own, name), Project: f.policy.Dirs.Project, Known: f.ledger.Rows}
	if way := symlinks.Of(filepath.Join(f.Host, name)); !way.Missing && !f.denied(way.Path) {
		job.Host = way.Path
	}
	// Worktrees share the folder, and each has its own conversations in it.
	key := name + "\x00" + job.Project
	stamps := func() pair { return pair{databaseStamp(os.Lstat, job.Host), databaseStamp(f.root.Lstat, name)} }
	was, synced := f.ledger.Databases[key]
	for _, path := range f.Database.Earlier {
		if path = defaults.Expand(f.policy, path); !synced && databaseStamp(os.Lstat, path) != (stamp{}) {
			job.Earlier = filepath.Join(symlinks.Of(filepath.Dir(path)).Path, filepath.Base(path))
		}
	}
	if job.Host == "" && job.Earlier == "" || synced && stamps() == was {
		return
	}
	if stamps().Own == (stamp{}) {
		clear(job.Known)
	}
	result, err := f.runDatabaseScript(job)
	if err != nil {
		result.Failed = map[string]string{"": err.Error()}
	} else {
		f.ledger.Rows = result.Known
		f.ledger.Databases[key] = stamps()
		f.ledger.changed = true
	}
	for _, id := range slices.Sorted(maps.Keys(result.Failed)) {
		what := "The conversation " + display.Text(id) + " is"
		if id == "" {
			what = "Conversations are"
		}
		reason := what + " not shared with the host: " + display.Text(result.Failed[id]) + "."
		if f.ledger.Reported[reason] == 0 {
			f.ledger.Reported[reason], f.ledger.changed = 1, true
			f.attention(filepath.Join(f.Host, name), reason)
		}
	}
}

// databaseStamp covers the write-ahead log too.
func databaseStamp(lstat func(string) (fs.FileInfo, error), name string) stamp {
	st := stampOf(lstat(name))
	if log := stampOf(lstat(name + "-wal")); st != (stamp{}) && log.Size > 0 {
		st.Size, st.Time = st.Size+log.Size, max(st.Time, log.Time)
	}
	return st
}

func (f *folder) runDatabaseScript(job databaseJob) (result databaseResult, err error) {
	program := symlinks.Of(f.policy.Agent.Path)
	if repo.Distrusted(program.Path) || program.LinkIn(repo.Distrusted) != "" {
		return result, fmt.Errorf("a session could have changed %s, so cplt does not run it outside",
			f.shown(program.Path))
	} else if !defaults.ProgramHolds(f.policy, asBun) {
		return result, fmt.Errorf("%s is a wrapper. Put the agent's own program first on PATH", f.shown(program.Path))
	}
	grants := []policy.Grant{{Path: f.Own, Access: policy.Read | policy.Write, Dir: true}}
	if job.Earlier != "" {
		dir := f.Books + ".earlier" // SQLite writes beside a database, and the host's own may lie there.
		defer os.RemoveAll(dir)
		if job.Earlier, err = copyDatabase(job.Earlier, dir); err != nil {
			return result, err
		}
		grants = append(grants, policy.Grant{Path: dir, Access: policy.Read | policy.Write, Dir: true})
	}
	ctx, cancel := context.WithTimeout(context.Background(), databaseTimeout)
	defer cancel()
	server := confine.Command(ctx, f.policy, grants, program.Path, "--no-install", "--eval", serverScript+"serve();")
	script := exec.CommandContext(ctx, program.Path, "--no-install", "--eval",
		serverScript+syncScript+"Bun.stdin.json().then((job) => send(1, sync(job)));")
	input, _ := json.Marshal(job)
	script.Dir = "/"
	script.Env = []string{asBun + "=1", "NO_COLOR=1"}
	script.Stdin = bytes.NewReader(input)
	server.Env = script.Env
	output, err := runWithServer(script, server)
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		_, message, _ := bytes.Cut(failure.Stderr, []byte("rror: "))
		message, _, _ = bytes.Cut(message, []byte("\n"))
		return result, fmt.Errorf("reading the database failed (%w): %.200s", err, message)
	} else if err != nil {
		return result, err
	}
	return result, json.Unmarshal(output, &result)
}

// runWithServer gives a script the server's input and output as descriptors 3 and 4, and returns what it prints.
func runWithServer(script, server *exec.Cmd) ([]byte, error) {
	calls, err := server.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return nil, err
	}
	script.ExtraFiles = []*os.File{calls.(*os.File), answers.(*os.File)}
	output, err := script.Output()
	calls.Close()
	_ = server.Wait() // The script has met any failure.
	return output, err
}

// copyDatabase copies a database and its write-ahead log into a folder.
func copyDatabase(path, dir string) (copied string, err error) {
	copied = filepath.Join(dir, filepath.Base(path))
	for _, suffix := range []string{"", "-wal"} {
		file, _, err := tree(safefile.NoFollow).regular(path+suffix, math.MaxInt64)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			err = errors.Join(saveAs(copied+suffix, file), file.Close())
		}
		if err != nil {
			return "", err
		}
	}
	return copied, nil
}
