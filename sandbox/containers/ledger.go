package containers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"cplt/policy"
)

// ledger is a file that says that a session has objects in a daemon. It is named by the session's
// id and locked while that runs. Its first line is the daemon's socket, and each other
// line is a volume that bears no label.
type ledger struct {
	file *os.File
}

func ledgerDir(p *policy.Policy) string { return filepath.Join(p.Dirs.State, "containers") }

func (x *exchange) openLedger() (*ledger, error) {
	dir := ledgerDir(x.Rules.Now())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, x.id), os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	l := &ledger{file}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX); err == nil {
		err = l.note(x.d.socket)
	}
	return l, err
}

func (l *ledger) note(line string) error {
	_, err := l.file.WriteString(line + "\n")
	return err
}

// Recover removes what killed sessions have left in a daemon. Without any, it costs one system call.
func Recover(p *policy.Policy, warn func(string)) {
	entries, _ := os.ReadDir(ledgerDir(p))
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(ledgerDir(p), entry.Name()))
		if err != nil {
			continue
		}
		// An empty ledger is about to be locked by its session.
		info, err := file.Stat()
		if err != nil || info.Size() == 0 || unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
			file.Close()
		} else if (&ledger{file}).settle() == nil {
			warn("After a session that was killed: its containers, networks and volumes were removed.")
		}
	}
}

// settle removes the session's objects, and then the ledger.
func (l *ledger) settle() error {
	defer l.file.Close()
	text, err := io.ReadAll(io.NewSectionReader(l.file, 0, 16<<20))
	if err != nil {
		return err
	}
	socket, volumes, _ := strings.Cut(string(text), "\n")
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	brief, cancel := context.WithTimeout(ctx, 3*time.Second) // A daemon that hangs must not hold up every launch.
	defer cancel()
	d, err := connect(brief, socket)
	if err == nil {
		err = d.sweep(ctx, filepath.Base(l.file.Name()), strings.Fields(volumes))
	}
	if err != nil {
		return fmt.Errorf("the session's containers could not all be removed, and the next launch tries again: %w", err)
	}
	return os.Remove(l.file.Name())
}

// listed is the part of a container, network, volume or image that a sweep needs.
type listed struct {
	ID, Name string
	Labels   map[string]string
	RepoTags []string
}

// labelledAs lists the objects of one kind that bear a session's id.
func (d *daemon) labelledAs(ctx context.Context, path, id string) (found []listed, err error) {
	for _, label := range []string{ownLabel, supportLabel} {
		var text json.RawMessage
		query := url.Values{"all": {"1"}, "filters": {filters{"label": {label + "=" + id: true}}.String()}}
		if err := d.ask(ctx, call{method: "GET", path: path, query: query}, &text); err != nil {
			return nil, err
		}
		var answer struct{ Volumes []listed }
		if json.Unmarshal(text, &answer.Volumes) != nil {
			err = errors.Join(err, json.Unmarshal(text, &answer))
		}
		foreign := func(o listed) bool { return o.Labels[label] != id }
		found = append(found, slices.DeleteFunc(answer.Volumes, foreign)...)
	}
	return found, err
}

func (d *daemon) sweep(ctx context.Context, id string, volumes []string) error {
	each := func(path string, remove func(listed) error) error {
		found, err := d.labelledAs(ctx, path, id)
		var all errgroup.Group
		for _, o := range found {
			all.Go(func() error { return remove(o) })
		}
		return errors.Join(err, all.Wait())
	}
	if err := each("/containers/json", func(c listed) error { return d.removeContainer(ctx, c.ID) }); err != nil {
		return err
	}
	var all errgroup.Group
	all.Go(func() error {
		return each("/networks", func(n listed) error { return d.remove(ctx, "/networks/"+n.ID) })
	})
	all.Go(func() error {
		return each("/volumes", func(v listed) error { return d.remove(ctx, "/volumes/"+v.Name) })
	})
	all.Go(func() error { return d.sweepImages(ctx, id) })
	for _, name := range volumes {
		all.Go(func() error { return d.remove(ctx, "/volumes/"+name) })
	}
	return all.Wait()
}

// removeContainer also waits out a removal that the daemon has begun by itself.
func (d *daemon) removeContainer(ctx context.Context, id string) (err error) {
	_ = d.post(ctx, "/containers/"+id+"/kill", nil) // Podman would give it ten seconds. It may not be running.
	for range 50 {
		if err = d.remove(ctx, "/containers/"+id, "force", "v"); err == nil || ctx.Err() != nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}

// sweepImages removes the session's tags and the layers that it built, and never a parent of the user's.
func (d *daemon) sweepImages(ctx context.Context, id string) error {
	var images []listed
	err := d.get(ctx, "/images/json", &images)
	for _, image := range images {
		for _, tag := range image.RepoTags {
			if strings.HasPrefix(tag, tagRegistry(id)) {
				err = errors.Join(err, d.remove(ctx, "/images/"+tag, "noprune"))
			}
		}
	}
	left, listErr := d.labelledAs(ctx, "/images/json", id)
	// A parent can go only after its children. One that the user has tagged since is theirs.
	for before := 0; len(left) != before; {
		before = len(left)
		left = slices.DeleteFunc(left, func(image listed) bool {
			return len(named(image.RepoTags)) > 0 || d.remove(ctx, "/images/"+image.ID, "noprune") == nil
		})
	}
	return errors.Join(err, listErr)
}
