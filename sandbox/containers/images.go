package containers

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/network"

	"cplt/classify"
	"cplt/classify/docker"
	"cplt/report/event"
	"cplt/sandbox/broker/login"
	"cplt/sandbox/gate"
)

// foundImage is the part of an image that the service needs.
type foundImage struct {
	ID       string
	RepoTags []string
	Config   struct {
		ExposedPorts network.PortSet
		Volumes      map[string]struct{}
		Labels       map[string]string
		OnBuild      []string
	}

	name string // By which the daemon found it.
}

// realTag is the daemon's name for a tag of the session's, which so replaces none of the user's.
// The tag gets a prefix too, since Podman takes a short name for any image whose name ends so.
func (s *Service) realTag(image docker.Image) string {
	image.Registry = strings.ToLower(strings.ReplaceAll(image.Registry, ":", "__"))
	image.Tag = s.real(image.Tag)
	return tagRegistry(s.id) + image.Short()
}

// named leaves out the mark of an image that has no tag.
func named(tags []string) []string {
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return strings.HasPrefix(tag, "<none>") })
}

// foreign reports whether a tag is the relay's, or another session's.
func (s *Service) foreign(tag string) bool {
	registry, _, _ := strings.Cut(tag, "/")
	return strings.HasPrefix(registry, "cplt") &&
		strings.HasSuffix(registry, ".invalid") && registry+"/" != tagRegistry(s.id)
}

func (s *Service) foreignLabel(labels map[string]string) bool {
	return labels[ownLabel] != "" && labels[ownLabel] != s.id
}

// hideForeign takes such names out of an image's description, and reports false if it had no others.
func (s *Service) hideForeign(image object) bool {
	tags := field[[]string](image, "RepoTags")
	for _, list := range []string{"RepoTags", "RepoDigests", "Names"} {
		if names := field[[]string](image, list); len(names) > 0 {
			image.set(list, slices.DeleteFunc(names, s.foreign))
		}
	}
	return len(tags) == 0 || len(field[[]string](image, "RepoTags")) > 0
}

// findImage inspects an image by name. The session's own tag comes before the user's, and another session's image
// looks absent.
func (x *exchange) findImage(ref string) (found foundImage, err error) {
	names := []string{ref}
	image, _ := docker.ParseImage(ref)
	if _, tagged := x.tags.Load(image); tagged {
		names = []string{x.realTag(image), ref}
	}
	for _, found.name = range names {
		if err = x.d.get(x.ctx, "/images/"+found.name+"/json", &found); !absent(err) {
			break
		}
	}
	if absent(err) || x.foreign(ref) || x.foreignLabel(found.Config.Labels) {
		return found, &failure{http.StatusNotFound, "No such image: " + ref}
	}
	return found, err
}

func (x *exchange) readImage() error {
	found, err := x.findImage(x.Ref)
	if err != nil {
		return err
	}
	if strings.HasSuffix(x.Path(""), "/history") {
		return x.forward(x.call(found.name, nil))
	}
	var image object
	if err := x.fetch(x.call(found.name, nil), &image); err != nil {
		return err
	}
	x.hideForeign(image)
	return x.reply(http.StatusOK, image)
}

func (x *exchange) listImages() error {
	asked, err := x.filters()
	if err != nil {
		return err
	}
	for _, pattern := range slices.Collect(maps.Keys(asked["reference"])) {
		asked.add("reference", tagRegistry(x.id)+strings.Replace(pattern, ":", ":"+x.real(""), 1))
	}
	x.Query.Set("filters", asked.String())
	var all []object
	if err := x.fetch(x.call("", nil), &all); err != nil {
		return err
	}
	shown := []object{}
	for _, o := range all {
		if x.hideForeign(o) && !x.foreignLabel(field[map[string]string](o, "Labels")) {
			shown = append(shown, o)
		}
	}
	return x.reply(http.StatusOK, shown)
}

// pullCall returns the call that pulls an image with the user's login, once its registry has been admitted.
func (x *exchange) pullCall(image docker.Image, platform string) (call, error) {
	target, _ := image.Host()
	err := x.Gate.Admit(x.ctx, target)
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok {
		refusal.Subject = "docker pull " + image.Short()
		return call{}, x.refuse(refusal.Verdict)
	} else if err != nil {
		return call{}, err
	}
	x.Record(event.Event{Kind: event.Image, Verdict: classify.Allow(image.Short()), Detail: "pulled"})
	query := url.Values{"fromImage": {image.Repository()}, "tag": {image.Tag}, "platform": {platform}}
	if image.Digest != "" {
		query.Set("tag", image.Digest)
	}
	return call{
		method: "POST", path: "/images/create", query: query, login: login.New(x.Rules.Now()).Docker(image.Registry),
	}, nil
}

func (x *exchange) pull() error {
	image, _ := x.Image()
	if _, err := x.findImage(image.String()); err == nil {
		status := "Status: " + image.Short() + " is here already, and cplt leaves the user's tag as it is."
		return x.reply(http.StatusOK, map[string]string{"status": status})
	} else if !absent(err) {
		return err
	}
	c, err := x.pullCall(image, x.Query.Get("platform"))
	if err != nil {
		return err
	}
	c.path = x.Path("")
	err = x.forward(c)
	// The client would ask for a password.
	if f, ok := errors.AsType[*failure](err); ok && f.status == http.StatusUnauthorized {
		advice := ". Ask the operator to run docker login " + image.Registry + " outside the sandbox."
		return &failure{http.StatusForbidden, f.message + advice}
	}
	return err
}

func (x *exchange) tagImage() error {
	found, err := x.findImage(x.Ref)
	if err != nil {
		return err
	}
	// Removing an image's only tag removes the image.
	if len(named(found.RepoTags)) == 0 && found.Config.Labels[ownLabel] != x.id {
		return x.refuse(x.Rules.Number(docker.KeepsImage("docker tag " + x.Ref)))
	}
	image, _ := x.Image()
	x.tags.Store(image, true)
	repository, tag, _ := strings.Cut(x.realTag(image), ":")
	x.Query = url.Values{"repo": {repository}, "tag": {tag}}
	return x.forward(x.call(found.ID, nil))
}

func (x *exchange) removeImage() error {
	found, err := x.findImage(x.Ref)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(found.name, tagRegistry(x.id)) && found.Config.Labels[ownLabel] != x.id {
		return x.refuse(x.Rules.Number(docker.KeepsImage("docker rmi " + x.Ref)))
	}
	x.Query.Set("noprune", "1")
	return x.forward(x.call(found.name, nil))
}
