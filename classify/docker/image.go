package docker

import (
	"cmp"
	"fmt"
	"strings"

	"cplt/classify/host"
)

// dockerHub is the registry of a name that gives none.
const dockerHub = "docker.io"

// Image is a reference, completed as Docker does it.
type Image struct{ Registry, Path, Tag, Digest string }

// ParseImage reads a reference such as "postgres:17" or "ghcr.io/o/app@sha256:…". An image's id reads as a name.
func ParseImage(text string) (Image, error) {
	var image Image
	name, digest, pinned := strings.Cut(text, "@")
	tagged := false
	if i := strings.LastIndexAny(name, ":/"); i >= 0 && name[i] == ':' {
		name, image.Tag, tagged = name[:i], name[i+1:], true
	}
	image.Registry = dockerHub
	image.Path = name
	image.Digest = digest
	head, rest, nested := strings.Cut(name, "/")
	if nested && (strings.ContainsAny(head, ".:") || head == "localhost") {
		image.Registry, image.Path = head, rest
	}
	if image.Registry == "index."+dockerHub {
		image.Registry = dockerHub
	}
	if image.Registry == dockerHub && !strings.Contains(image.Path, "/") {
		image.Path = "library/" + image.Path
	}
	if !pinned {
		image.Tag = cmp.Or(image.Tag, "latest")
	}
	sum, isSum := strings.CutPrefix(digest, "sha256:")
	_, err := image.Host()
	valid := err == nil && len(text) <= 400 && (!pinned || isSum && len(sum) == 64 && Hex(sum)) &&
		(!tagged || !strings.HasSuffix(text, ":") && validName("v"+image.Tag))
	for part := range strings.SplitSeq(image.Path, "/") {
		valid = valid && validName(part) && part == strings.ToLower(part)
	}
	if !valid {
		return Image{}, fmt.Errorf("%.100q is not the name of an image", text)
	}
	return image, nil
}

// Hex reports whether text could be an id, or the start of one.
func Hex(text string) bool { return text != "" && strings.Trim(text, "0123456789abcdef") == "" }

// Host is where a pull goes.
func (i Image) Host() (host.Target, error) {
	if i.Registry == dockerHub {
		return host.Target{Name: "registry-1." + dockerHub, Port: 443}, nil
	}
	return host.Parse(i.Registry, 443)
}

// Repository is the full name without tag or digest.
func (i Image) Repository() string { return i.Registry + "/" + i.Path }

// String is the full reference. A digest wins over a tag, as it does in a pull.
func (i Image) String() string {
	if i.Digest != "" {
		return i.Repository() + "@" + i.Digest
	}
	return i.Repository() + ":" + i.Tag
}

// Short is the reference as people write it.
func (i Image) Short() string {
	return strings.TrimPrefix(strings.TrimPrefix(i.String(), dockerHub+"/library/"), dockerHub+"/")
}

// Image returns the image that a pull asks for, or the name that a tag gives.
func (r *Request) Image() (Image, error) {
	name, tag := r.Query.Get("fromImage")+r.Query.Get("repo"), r.Query.Get("tag")
	if tag == "" {
		return ParseImage(name)
	}
	// The parameter takes the place of a tag in the name.
	image, err := ParseImage(name)
	switch {
	case err != nil:
		return image, err
	case strings.Contains(tag, ":"):
		return ParseImage(image.Repository() + "@" + tag)
	case strings.ContainsAny(tag, "/@"):
		return Image{}, fmt.Errorf("%.100q is not a tag", tag)
	}
	return ParseImage(image.Repository() + ":" + tag)
}
