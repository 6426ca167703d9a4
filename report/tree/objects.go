package tree

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// A launch waits for this many loose objects to be held. The rest follow while the agent starts.
	heldAtLaunch = 1000
	// heldLimit stays well below the kernel's 65,530 mappings for a process.
	heldLimit = 50000
)

var heldInProcess atomic.Int64

// heldObjects keeps git's object files alive for the length of a session, even
// if the agent prunes them. A mapping does that without a copy or a descriptor.
type heldObjects struct {
	dir        string
	folders    []string          // Those that are yet to be held.
	files      map[string][]byte // By path below dir.
	alternates string
	rest       sync.WaitGroup
	stop       atomic.Bool
}

func (h *heldObjects) hold(objects string) {
	h.dir, h.files = objects, map[string][]byte{}
	for line := range strings.Lines(ruleFile(filepath.Join(objects, "info", "alternates"))) {
		if !filepath.IsAbs(line) {
			line = objects + "/" + line
		}
		h.alternates += line
	}
	h.holdFolder("pack")
	h.folders = list(objects)
	h.holdLoose(heldAtLaunch)
}

func (h *heldObjects) holdLoose(limit int) {
	for ; len(h.folders) > 0 && len(h.files) < limit && !h.stop.Load(); h.folders = h.folders[1:] {
		if len(h.folders[0]) == 2 {
			h.holdFolder(h.folders[0])
		}
	}
}

func (h *heldObjects) holdRest() { h.rest.Go(func() { h.holdLoose(heldLimit) }) }

func list(path string) []string {
	dir, err := openDir(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return names
}

func (h *heldObjects) holdFolder(folder string) {
	for _, name := range list(filepath.Join(h.dir, folder)) {
		ext := filepath.Ext(name)
		if ext != "" && ext != ".pack" && ext != ".idx" || heldInProcess.Load() >= heldLimit {
			continue
		}
		fd, err := openWithoutLinks(filepath.Join(h.dir, folder, name), unix.O_NONBLOCK|unix.O_CLOEXEC)
		if err != nil {
			continue
		}
		size, _ := unix.Seek(fd, 0, io.SeekEnd)
		if data, err := unix.Mmap(fd, 0, int(size), unix.PROT_READ, unix.MAP_SHARED); err == nil {
			h.files[folder+"/"+name] = data
			heldInProcess.Add(1)
		}
		unix.Close(fd)
	}
}

func (h *heldObjects) settle() {
	h.stop.Store(true)
	h.rest.Wait()
}

func (h *heldObjects) release() {
	for _, data := range h.files {
		_ = unix.Munmap(data)
	}
	heldInProcess.Add(-int64(len(h.files)))
	h.files = nil
}

// revive writes the packs, and the loose objects among the wanted, as a bare repository.
func (h *heldObjects) revive(gitDir string, wanted []want) {
	files := map[string][]byte{
		"HEAD": []byte("ref: refs/heads/main\n"), "refs/.keep": nil, "objects/info/alternates": []byte(h.alternates),
	}
	if len(wanted[0].blob) == sha256.Size {
		files["config"] = []byte("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n")
	}
	for name, data := range h.files {
		if strings.HasPrefix(name, "pack/") {
			files["objects/"+name] = data
		}
	}
	for _, w := range wanted {
		if name := fmt.Sprintf("%x/%x", w.blob[:1], w.blob[1:]); h.files[name] != nil {
			files["objects/"+name] = h.files[name]
		}
	}
	// What cannot be written shows as a missing blob. Only the kernel reads a
	// mapping, so a file that the agent truncated gives an error, not a crash.
	for name, data := range files {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(gitDir, name)), 0o700)
		_ = os.WriteFile(filepath.Join(gitDir, name), data, 0o600)
	}
}

// want asks for an entry's blob to be written to a file.
type want struct {
	*entry
	to   string
	done *bool
}

func (b *baseline) fetchBlobs(wanted []want) {
	if len(wanted) > 0 {
		wanted = catBlobs(b.git().Command("cat-file", "--batch"), wanted)
	}
	if len(wanted) > 0 {
		gitDir := b.private("revived")
		b.repository().objects.revive(gitDir, wanted)
		catBlobs(privateGit(b.dir, gitDir, "cat-file", "--batch"), wanted)
	}
}

// catBlobs returns those that git did not deliver intact.
func catBlobs(cmd *exec.Cmd, wanted []want) (missing []want) {
	var question []byte
	for _, w := range wanted {
		question = append(hex.AppendEncode(question, []byte(w.blob)), '\n')
	}
	cmd.Stdin = bytes.NewReader(question)
	_ = stream(cmd, func(r *bufio.Reader) error {
		for _, w := range wanted {
			header, err := r.ReadString('\n')
			if err != nil {
				return err
			}
			var id, kind string
			var size int64
			if n, _ := fmt.Sscan(header, &id, &kind, &size); n < 3 {
				continue
			} else if size > w.Size+smallFile {
				return io.ErrShortBuffer // Forged, and perhaps endless.
			}
			body := io.LimitReader(r, size+1)
			*w.done = w.write(body, size)
			_, _ = io.Copy(io.Discard, body)
		}
		return nil
	})
	for _, w := range wanted {
		if !*w.done {
			missing = append(missing, w)
		}
	}
	return missing
}

func (w want) write(body io.Reader, size int64) bool {
	hash := blobHash(w.blob, size)
	body = io.TeeReader(io.LimitReader(body, size), hash)
	if size != w.Size {
		// The file was checked out with CRLF, under a setting that has since gone.
		data, _ := io.ReadAll(io.LimitReader(body, diffLimit))
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
		if int64(len(data)) != w.Size {
			return false
		}
		body = bytes.NewReader(data)
	}
	if writeCopy(w.to, body, w.Size) != nil || string(hash.Sum(nil)) != w.blob {
		_ = os.Remove(w.to)
		return false
	}
	return true
}
