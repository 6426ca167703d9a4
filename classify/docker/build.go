package docker

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cplt/classify"
)

func buildOptions(query url.Values) classify.Verdict {
	var labelled map[string]string
	err := json.Unmarshal([]byte(cmp.Or(query.Get("labels"), "{}")), &labelled)
	verdicts := []classify.Verdict{malformed(err), labels(labelled)}
	for _, tag := range query["t"] {
		_, err := ParseImage(cmp.Or(tag, "none"))
		verdicts = append(verdicts, malformed(err))
	}
	if version := query.Get("version"); version != "" && version != "1" {
		return closedEndpoint("grpc")
	}
	if mode := query.Get("networkmode"); !slices.Contains([]string{"", "default", "bridge", "none"}, mode) {
		return refuse(RuleBuild, "A build's steps run on a network of cplt's, whose only way out is the gate.", "")
	}
	return first(verdicts...)
}

// Step is one instruction of a Dockerfile.
type Step struct {
	Verb  string
	Flags []string
	Rest  string
	Image *Image // What FROM or COPY --from reads, unless that is an earlier stage or scratch.
}

// String is the step on one line, which the daemon can read in only one way.
func (s Step) String() string {
	return strings.Join(slices.Concat([]string{s.Verb}, s.Flags, []string{s.Rest}), " ")
}

// plainVerbs make the daemon fetch nothing, and run nothing outside the build's network.
const plainVerbs = "RUN CMD ENTRYPOINT ENV ARG LABEL EXPOSE USER WORKDIR VOLUME STOPSIGNAL HEALTHCHECK SHELL MAINTAINER"

const needsBuildKit = "needs BuildKit, whose steps cplt cannot hold to the session's rules"

// Dockerfile parses a build's steps, and refuses those that the daemon would carry out past the gate.
func Dockerfile(text string, args map[string]string) ([]Step, classify.Verdict) {
	d := dockerfile{args: args, globals: map[string]string{}}
	lines, err := logicalLines(text)
	for i := 0; err == nil && i < len(lines); i++ {
		err = d.add(lines[i])
	}
	if err != nil {
		return nil, about("docker build",
			refuse(RuleBuild, fmt.Sprintf("The Dockerfile cannot be built here: %.300s.", err), ""))
	}
	return d.steps, classify.Allow("docker build")
}

// logicalLines joins continued lines, and drops comments.
func logicalLines(text string) (lines []string, err error) {
	var current strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff") + "\n") {
		trimmed := strings.TrimSpace(line)
		if directive := strings.ToLower(strings.ReplaceAll(trimmed, " ", "")); directive == "#escape=`" {
			return nil, fmt.Errorf("%q changes how its lines are read", trimmed)
		} else if trimmed == "" || trimmed[0] == '#' {
			continue
		}
		part, continued := strings.CutSuffix(strings.TrimRight(line, " \t\r\n"), `\`)
		if current.WriteString(part); !continued {
			lines = append(lines, strings.TrimSpace(current.String()))
			current.Reset()
		}
	}
	if rest := strings.TrimSpace(current.String()); rest != "" {
		lines = append(lines, rest)
	}
	return lines, nil
}

type dockerfile struct {
	args, globals map[string]string // From the command line, and the ARGs before the first FROM.
	stages        []string          // Their names, in lower case.
	steps         []Step
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexAny(text, " \t"); i >= 0 {
		return text[:i], strings.TrimLeft(text[i:], " \t")
	}
	return text, ""
}

func (d *dockerfile) add(line string) (err error) {
	verb, rest := cutWord(line)
	step := Step{Verb: strings.ToUpper(verb), Rest: rest}
	for strings.HasPrefix(step.Rest, "--") {
		var flag string
		flag, step.Rest = cutWord(step.Rest)
		step.Flags = append(step.Flags, flag)
	}
	switch {
	case strings.HasSuffix(line, `\`) || strings.ContainsAny(line, "\r\v\f\x00"):
		err = fmt.Errorf("%q holds a control character or a stray backslash", line)
	case slices.Contains([]string{"RUN", "COPY", "ADD"}, step.Verb) && strings.Contains(line, "<<"):
		err = fmt.Errorf("the here-document in %q %s", line, needsBuildKit)
	case step.Verb == "FROM":
		err = d.from(&step)
	case step.Verb == "COPY", step.Verb == "ADD":
		err = d.copy(&step)
	case step.Verb == "RUN" && len(step.Flags) > 0:
		err = fmt.Errorf("RUN %s %s", step.Flags[0], needsBuildKit)
	case step.Verb == "ARG" && len(d.stages) == 0:
		d.declare(step.Rest)
	case !slices.Contains(strings.Fields(plainVerbs), step.Verb):
		err = fmt.Errorf("the instruction %q is not let through", verb)
	}
	d.steps = append(d.steps, step)
	return err
}

func (d *dockerfile) declare(text string) {
	for word := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(word, "=")
		d.globals[name] = cmp.Or(d.args[name], d.expand(value))
	}
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(\w+)|\$\{(\w+)(?::?-([^}]*))?\}`) })

// expand fills in $NAME, ${NAME} and ${NAME:-default}. What it leaves is no image's name, and so is refused.
func (d *dockerfile) expand(text string) string {
	return variable().ReplaceAllStringFunc(strings.Trim(text, `"'`), func(use string) string {
		parts := variable().FindStringSubmatch(use)
		return cmp.Or(d.globals[parts[1]+parts[2]], parts[3])
	})
}

// source returns the image that a name stands for, or nil for an earlier stage.
func (d *dockerfile) source(name string, stages []string) (*Image, error) {
	if name == "scratch" || name != "" && slices.Contains(stages, strings.ToLower(name)) {
		return nil, nil
	}
	image, err := ParseImage(name)
	return &image, err
}

// from leaves only the stage's name in Rest when it reads an image.
func (d *dockerfile) from(step *Step) (err error) {
	words := strings.Fields(step.Rest)
	if len(words) != 1 && (len(words) != 3 || !strings.EqualFold(words[1], "as") || !validName(words[2])) {
		return fmt.Errorf("FROM %s is not of the form IMAGE or IMAGE AS NAME", step.Rest)
	}
	base := d.expand(words[0])
	if step.Image, err = d.source(base, d.stages); step.Image != nil {
		base = ""
	}
	// A --platform that differed from the image's would have the daemon pull.
	step.Flags, step.Rest = nil, strings.TrimSpace(base+" "+strings.Join(words[1:], " "))
	d.stages = append(d.stages, strings.ToLower(strings.Join(words[min(2, len(words)):], "")))
	return err
}

// copy takes --from out of the flags when it reads an image.
func (d *dockerfile) copy(step *Step) (err error) {
	// The daemon expands variables, quotes and escapes before it looks for a URL.
	if step.Verb == "ADD" && strings.ContainsAny(step.Rest, `:$\`) {
		return fmt.Errorf("in ADD %s the daemon might fetch a URL past the gate: use COPY, or RUN with curl", step.Rest)
	}
	notASCII := func(r rune) bool { return r > '~' }
	// It also takes more characters for spaces than this parser does.
	if strings.Contains(step.Rest, "--from") || strings.ContainsFunc(strings.Join(step.Flags, ""), notASCII) {
		return fmt.Errorf("the flags of %s can be read in more than one way", step)
	}
	earlier := d.stages[:max(len(d.stages)-1, 0)]
	var kept []string
	for _, flag := range step.Flags {
		name, value, _ := strings.Cut(flag, "=")
		index, notIndex := strconv.Atoi(value)
		switch {
		case strings.ContainsAny(flag, `"'\`) || !slices.Contains([]string{"--from", "--chown", "--chmod"}, name):
			return fmt.Errorf("%s %s is not let through", step.Verb, flag)
		case name != "--from", notIndex == nil && 0 <= index && index < len(earlier):
		case step.Image != nil, value == "scratch":
			return fmt.Errorf("%s %s names nothing to copy from", step.Verb, flag)
		default:
			if step.Image, err = d.source(value, earlier); err != nil {
				return err
			} else if step.Image != nil {
				continue
			}
		}
		kept = append(kept, flag)
	}
	step.Flags = kept
	return nil
}

// Reading returns the step with the daemon's id for its Image.
func (s Step) Reading(id string) Step {
	if s.Verb == "FROM" {
		s.Rest = strings.TrimSpace(id + " " + s.Rest)
	} else {
		s.Flags = append(slices.Clip(s.Flags), "--from="+id)
	}
	return s
}

// Triggers refuses a base image with ONBUILD steps, which the daemon would carry out unjudged.
func Triggers(image Image, steps []string) classify.Verdict {
	if len(steps) == 0 {
		return pass
	}
	return about("docker build", refuse(RuleBuild, image.Short()+" has ONBUILD steps, which cplt cannot judge.", ""))
}

// PodmanBuild refuses a build on Podman.
func PodmanBuild() classify.Verdict {
	return about("docker build", refuse(RuleBuild,
		"Podman runs a build's steps on a network that cplt cannot put behind the gate.",
		"Run the steps in a container, or leave the build to the user."))
}
