package warden

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"cplt/policy"
)

// The supervisor does not wait for a step before it sends the next, so only the warden can hold the agent back.
func TestNoAgentStartsOnceAStepHasFailed(t *testing.T) {
	const everything = policy.Read | policy.Write | policy.Load | policy.Exec
	absent := []Mount{{Source: "/absent", Target: "/tmp/absent", Make: true}}
	for name, c := range map[string]struct {
		placed, built, covers []Mount
		unconfined            bool
		want                  string
	}{
		"none":          {},
		"a first mount": {placed: absent, want: `mounting "/tmp/absent"`},
		"a later mount": {built: absent, want: `mounting "/tmp/absent"`},
		"a cover":       {covers: []Mount{{Source: "/dev/null", Target: "/tmp"}}, want: `protecting "/tmp"`},
		"no lockdown":   {unconfined: true, want: "not been confined"},
	} {
		t.Run(name, func(t *testing.T) {
			w, err := StartIsolated()()
			if err != nil {
				t.Fatal(err)
			}
			defer w.Close()
			dir := t.TempDir()
			system := []Mount{{Source: dir, Target: "/tmp/out", Access: everything, Dir: true, Make: true}}
			for _, path := range []string{"/usr", "/bin", "/lib", "/lib64"} {
				if source, err := filepath.EvalSymlinks(path); err == nil {
					system = append(system, Mount{Source: source, Target: path, Access: policy.Load, Dir: true, Make: true})
					if w.Facade != nil {
						w.Facade.Add(path, fs.ModeDir, "")
					}
				}
			}
			w.Place(Placement{Etc: []LayerFile{{Name: "hosts"}}, Mounts: append(system, c.placed...)})
			built := w.Build(View{Mounts: c.built})
			if !c.unconfined {
				w.Confine(Confinement{Rules: []Rule{{Path: "/", Access: everything}}, Covers: c.covers})
			}
			_, _ = built()
			if _, err = w.Run(Command{Path: "/bin/sh", Args: []string{"sh", "-c", ": > ran"}, Dir: "/tmp/out"}); err == nil {
				w.Wait()
			}
			_, missing := os.Stat(dir + "/ran")
			if c.want == "" && (err != nil || missing != nil) {
				t.Errorf("the agent did not run: %v, %v", err, missing)
			} else if c.want != "" && (missing == nil || err == nil || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("the agent ran: %t. Got %v, want %s", missing == nil, err, c.want)
			}
		})
	}
}

// The facade answers nothing once the supervisor is dead.
func TestAMountPointInARootThatIsGoneIsAnError(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	if v := (view{root: -1}); v.makeDir("/a/b") == nil {
		t.Error("it was made")
	}
}

func TestNoReplyIsAwaitedToARequestThatWasNotSent(t *testing.T) {
	const closed = 1 << 20
	for name, ask := range map[string]func(*Client) (Reply, error){
		"a call": func(c *Client) (Reply, error) { return c.call(request{}, closed) },
		"a step": func(c *Client) (Reply, error) {
			c.calls.fds = []int{closed}
			return c.Build(View{})()
		},
	} {
		client, err := Start()
		if err != nil {
			t.Fatal(err)
		}
		hung := time.AfterFunc(5*time.Second, client.Close)
		if _, err := ask(client); !hung.Stop() || !errors.Is(err, ErrGone) {
			t.Errorf("%s waited, or ended with %v", name, err)
		}
		client.Close()
	}
}
