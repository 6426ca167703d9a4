package containers

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/yamux"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"

	"cplt/sandbox/containers/relay"
)

// relayRepository holds cplt itself as an image, which stays for the next session.
const relayRepository = "cplt.invalid/relay"

const relayVolume = "/resolvers"

// link is the supervisor's end of a relay.
type link struct {
	id      string
	session *yamux.Session
}

// relayImage imports this build of cplt unless the daemon has it, and removes other builds that are not in use.
func (x *exchange) relayImage() (string, error) {
	program, err := relayProgram()
	if err != nil {
		return "", err
	}
	info, err := os.Stat(program)
	if err != nil {
		return "", err
	}
	tag := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, info.Size(), info.ModTime().UnixNano())))
	image := relayRepository + ":" + tag
	if err := x.d.get(x.ctx, "/images/"+image+"/json", nil); !absent(err) {
		return image, err
	}
	var others []listed
	_ = x.d.get(x.ctx, "/images/json", &others) // They only take room.
	for _, other := range others {
		for _, name := range other.RepoTags {
			if strings.HasPrefix(name, relayRepository+":") && name != image {
				_ = x.d.remove(x.ctx, "/images/"+name)
			}
		}
	}
	contents := map[string]string{relay.Program: program}
	for _, library := range libraries(program) {
		contents[library] = library
	}
	archive := archiveOf(func(out *tar.Writer) error { return addPrograms(out, contents) })
	defer archive.Close()
	query := url.Values{"fromSrc": {"-"}, "repo": {image}}
	return image, x.d.ask(x.ctx, call{method: "POST", path: "/images/create", query: query, body: archive}, nil)
}

// libraries are the loader and the libraries of this process, if it was built with cgo.
func libraries(program string) (paths []string) {
	file, err := elf.Open(program)
	if err != nil {
		return nil
	}
	defer file.Close()
	if section := file.Section(".interp"); section != nil {
		loader, _ := section.Data()
		paths = append(paths, string(bytes.TrimRight(loader, "\x00")))
		mapped, _ := os.ReadFile("/proc/self/maps")
		for word := range strings.FieldsSeq(string(mapped)) {
			if filepath.IsAbs(word) && strings.Contains(filepath.Base(word), ".so") {
				paths = append(paths, word)
			}
		}
	}
	return paths
}

func addPrograms(out *tar.Writer, contents map[string]string) error {
	for name, source := range contents {
		content, err := os.ReadFile(source)
		if err == nil {
			err = addFile(out, name[1:], 0o755, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func addFile(out *tar.Writer, name string, mode int64, content []byte) error {
	err := out.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))})
	if err == nil {
		_, err = out.Write(content)
	}
	return err
}

// archiveOf streams an archive as write makes it.
func archiveOf(write func(*tar.Writer) error) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		buffer := bufio.NewWriterSize(writer, 256<<10)
		out := tar.NewWriter(buffer)
		err := write(out)
		if err == nil {
			err = errors.Join(out.Close(), buffer.Flush())
		}
		writer.CloseWithError(err)
	}()
	return reader
}

// createSupport makes a container of cplt's own, from the relay's image and with no rights.
func (x *exchange) createSupport(role string, config container.Config, h container.HostConfig) (id string, err error) {
	if config.Image, err = x.image.get(x.relayImage); err != nil {
		return "", err
	}
	config.Entrypoint = []string{relay.Program}
	config.Labels = x.supportLabels()
	config.User = "65534:65534"
	h.CapDrop, h.LogConfig.Type = []string{"ALL"}, "none"
	var made struct{ ID string }
	err = x.d.ask(x.ctx, call{
		method: "POST", path: "/containers/create", query: url.Values{"name": {x.support(role + "-" + randomHex(4))}},
		body: container.CreateRequest{Config: &config, HostConfig: &h},
	}, &made)
	return made.ID, err
}

// startRelay runs a relay on a network, and serves what it passes on.
func (x *exchange) startRelay(mode string) (*link, error) {
	ports := slices.Concat([]uint16{80, 443}, x.Rules.Now().Net.Ports)
	slices.Sort(ports)
	id, err := x.createSupport("relay", container.Config{
		Cmd:       strings.Fields(strings.Trim(fmt.Sprint(slices.Compact(ports)), "[]")),
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
	}, container.HostConfig{
		NetworkMode: container.NetworkMode(mode), DNS: []netip.Addr{loopback}, DNSSearch: []string{"."},
		Mounts:  []mount.Mount{{Type: mount.TypeVolume, Target: relayVolume}},
		Sysctls: map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"},
	})
	if err != nil {
		return nil, fmt.Errorf("making cplt's relay: %w", err)
	}
	l := &link{id: id}
	if l.session, err = x.attachRelay(id); err != nil {
		return nil, errors.Join(fmt.Errorf("starting cplt's relay: %w", err), x.d.removeContainer(x.ctx, id))
	}
	out := egress{x.Service, x.d}
	go relay.Serve(l.session, out.serve)
	return l, nil
}

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

func (x *exchange) attachRelay(id string) (*yamux.Session, error) {
	query := url.Values{"stream": {"1"}, "stdin": {"1"}, "stdout": {"1"}, "stderr": {"1"}}
	conn, _, err := x.d.upgrade(x.ctx, call{
		method: "POST", path: x.d.version + "/containers/" + id + "/attach", query: query,
	})
	if err != nil {
		return nil, err
	}
	if err := x.d.post(x.ctx, "/containers/"+id+"/start", nil); err != nil {
		conn.Close()
		return nil, err
	}
	streams := &standardOutput{Conn: conn, frames: bufio.NewReader(conn)}
	session, err := yamux.Client(streams, relay.Config())
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(30*time.Second, func() { conn.Close() }).Stop()
	if _, err := session.Ping(); err != nil { // It answers once it listens.
		session.Close()
		return nil, fmt.Errorf("%w: %s", err, streams.complaint)
	}
	return session, nil
}

// standardOutput reads a container's output from the frames of an attached connection.
type standardOutput struct {
	net.Conn
	frames    *bufio.Reader
	left      int    // Of the current frame.
	complaint []byte // The last of its standard error.
}

func (s *standardOutput) Read(p []byte) (int, error) {
	for s.left == 0 {
		var head [8]byte
		if _, err := io.ReadFull(s.frames, head[:]); err != nil {
			return 0, err
		}
		if size := int(binary.BigEndian.Uint32(head[4:])); head[0] == 1 {
			s.left = size
		} else {
			s.complaint, _ = io.ReadAll(io.LimitReader(s.frames, int64(size)))
		}
	}
	n, err := s.frames.Read(p[:min(len(p), s.left)])
	s.left -= n
	return n, err
}
