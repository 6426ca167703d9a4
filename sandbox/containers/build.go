package containers

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"

	"cplt/classify"
	"cplt/classify/docker"
	"cplt/report/event"
)

// The files that cplt puts last in a build's context.
const (
	judgedFile = ".cplt.Dockerfile"
	ignoreFile = ".dockerignore"
)

// buildImage has the classic builder run a Dockerfile that cplt has written anew: each image that it
// reads is here already and named by its id, and each step shares the network of a relay that has no other.
func (x *exchange) buildImage() error {
	if x.d.podman {
		return x.refuse(x.Rules.Number(docker.PodmanBuild()))
	}
	spool, err := os.CreateTemp(ledgerDir(x.Rules.Now()), ".context")
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := x.rewriteContext(spool); err != nil {
		return err
	}
	if x.Query.Get("networkmode") != "none" {
		relay, err := x.build.get(func() (*link, error) { return x.startRelay("none") })
		if err != nil {
			return err
		}
		x.Query.Set("networkmode", "container:"+relay.id)
	}
	asked := x.Query["t"]
	maps.Copy(x.Query, url.Values{
		"dockerfile": {judgedFile}, "rm": {"1"}, "forcerm": {"1"},
		"pull": nil, "platform": nil, "t": nil, // The first two would have the daemon pull.
	})
	for _, tag := range asked {
		if image, err := docker.ParseImage(tag); err == nil {
			x.tags.Store(image, true)
			x.Query.Add("t", x.realTag(image))
			x.Record(event.Event{Kind: event.Image, Verdict: classify.Allow(tag), Detail: "built"})
		}
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return x.forward(x.call("", spool))
}

func (x *exchange) rewriteContext(spool io.Writer) error {
	buffer := bufio.NewWriter(spool)
	out := tar.NewWriter(buffer)
	name := path.Clean("/" + cmp.Or(x.Query.Get("dockerfile"), "Dockerfile"))[1:]
	// The daemon takes an archive's first bytes for a sign of compression, so those are not the agent's.
	if err := addFile(out, judgedFile, 0o644, nil); err != nil {
		return err
	}
	found, err := copyContext(out, x.r.Body, name, ignoreFile)
	if err != nil {
		return &failure{
			http.StatusBadRequest, "the build's context is not a tar archive of at most 4 GiB: " + err.Error(),
		}
	} else if found[name] == nil {
		return &failure{http.StatusBadRequest, "Cannot locate specified Dockerfile: " + name}
	}
	judged, err := x.judgeDockerfile(string(found[name]))
	if err != nil {
		return err
	}
	// The daemon drops these two from the context if they are ignored.
	ignored := cmp.Or(string(found[ignoreFile]), ignoreFile) + "\n" + judgedFile + "\n"
	err = errors.Join(addFile(out, ignoreFile, 0o644, []byte(ignored)), addFile(out, judgedFile, 0o644, judged))
	return errors.Join(err, out.Close(), buffer.Flush())
}

// copyContext copies an archive, which may be compressed, and returns the content of the wanted files.
func copyContext(out *tar.Writer, body io.Reader, wanted ...string) (found map[string][]byte, err error) {
	buffered := bufio.NewReader(body)
	body = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		if body, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	found = map[string][]byte{}
	for in, size := tar.NewReader(body), int64(0); ; {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, err
		} else if size += min(header.Size, maxCopyBytes) + 512; size > maxCopyBytes {
			return nil, errors.New("it is too large")
		}
		var content io.Reader = in
		for _, name := range wanted {
			if path.Clean("/" + header.Name)[1:] == name &&
				header.Typeflag == tar.TypeReg && header.Size <= docker.MaxBody {
				found[name], err = io.ReadAll(content)
				content = bytes.NewReader(found[name])
			}
		}
		if err = errors.Join(err, out.WriteHeader(header)); err == nil {
			_, err = io.Copy(out, content)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (x *exchange) judgeDockerfile(text string) ([]byte, error) {
	var args map[string]string
	if err := json.Unmarshal([]byte(cmp.Or(x.Query.Get("buildargs"), "{}")), &args); err != nil {
		return nil, &failure{http.StatusBadRequest, "the build's arguments are not valid JSON"}
	}
	steps, verdict := docker.Dockerfile(text, args)
	if !verdict.Passes() {
		return nil, x.refuse(x.Rules.Number(verdict))
	}
	var judged bytes.Buffer
	for _, step := range steps {
		if step.Image != nil {
			id, err := x.baseImage(*step.Image)
			if err != nil {
				return nil, err
			}
			step = step.Reading(id)
		}
		fmt.Fprintln(&judged, step)
		if step.Verb == "FROM" {
			// This marks each layer for removal, and keeps the user's own builds from taking one out of the cache.
			fmt.Fprintf(&judged, "LABEL %s=%s\n", ownLabel, x.id)
		}
	}
	return judged.Bytes(), nil
}

// baseImage returns the id of an image that a build reads, and pulls it if need be.
func (x *exchange) baseImage(image docker.Image) (string, error) {
	found, err := x.findImage(image.String())
	if absent(err) {
		if err := x.require(func(j docker.Judge) classify.Verdict { return j.Pull(image) }); err != nil {
			return "", err
		}
		var pull call
		if pull, err = x.pullCall(image, x.Query.Get("platform")); err == nil {
			err = x.d.ask(x.ctx, pull, nil)
		}
		if err == nil {
			found, err = x.findImage(image.String())
		}
	}
	if err != nil {
		return "", err
	}
	if verdict := docker.Triggers(image, found.Config.OnBuild); !verdict.Passes() {
		return "", x.refuse(x.Rules.Number(verdict))
	}
	return found.ID, nil
}
