package gh

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/cli/go-gh/v2/pkg/repository"

	"cplt/classify/git"
	"cplt/classify/git/gitline"
	"cplt/policy"
)

// targets returns the identities of the repositories that a write goes to.
func (j judge) targets(l line) []string {
	var found []string
	operands := l.operands
	if strings.HasPrefix(l.path, "label ") {
		operands = nil // Names.
	}
	needsBase := len(operands) == 0
	for _, operand := range operands {
		link, err := url.Parse(operand)
		if err != nil || link.Scheme != "http" && link.Scheme != "https" {
			needsBase = true
			continue
		}
		parts := strings.SplitN(link.Path+"//", "/", 4)
		found = append(found, identity(link.Hostname(), parts[1]+"/"+parts[2]))
	}
	if needsBase {
		found = append(found, j.baseRepo(l.value("-R", "--repo")))
	}
	if other := l.value("--branch-repo"); other != "" {
		found = append(found, j.named(other))
	}
	return found
}

// baseRepo is the repository that gh acts on when no operand names one, or "".
func (j judge) baseRepo(option string) string {
	if name := cmp.Or(option, j.Getenv("GH_REPO")); name != "" {
		return j.named(name)
	}
	config := git.ReadConfig(j.Git, j.Dir, gitline.Line{})
	remotes := config.Remotes()
	preference := []string{"origin", "github", "upstream"}
	slices.Sort(remotes)
	slices.SortStableFunc(remotes, func(a, b string) int {
		return slices.Index(preference, b) - slices.Index(preference, a)
	})
	var onGitHub, elsewhere string
	for _, remote := range remotes {
		id := j.fromURL(config.FetchURL(remote))
		host, _, ok := policy.SplitIdentity(id)
		switch chosen := config.Get("remote." + remote + ".gh-resolved"); {
		case !ok:
		case chosen == "base":
			return id
		case chosen != "":
			return identity(host, chosen)
		case j.isGitHub(host):
			onGitHub = cmp.Or(onGitHub, id)
		default:
			elsewhere = cmp.Or(elsewhere, id) // Perhaps an alias in the SSH config.
		}
	}
	return cmp.Or(onGitHub, elsewhere)
}

// named reads a repository as -R takes it: a URL, or [HOST/]OWNER/NAME.
func (j judge) named(name string) string {
	// repository.Parse would read gh's config, and Current would run git and ssh.
	parsed, err := repository.ParseWithHost(name, j.host())
	if err != nil {
		return name // gh refuses it too.
	}
	return identity(cmp.Or(j.policy.Unalias(parsed.Host), parsed.Host), parsed.Owner+"/"+parsed.Name)
}

// host is where a name without one is looked for. A user who has only an
// Enterprise host gets that, and the broker catches a wrong guess.
func (j judge) host() string {
	host := "github.com"
	if scope := j.scope(); len(scope) > 0 {
		if own, _, _ := policy.SplitIdentity(scope[0]); j.isGitHub(own) {
			host = own
		}
	}
	return cmp.Or(j.Getenv("GH_HOST"), host)
}

func (j judge) isGitHub(host string) bool {
	return host == "github.com" || slices.Contains(j.guard.Hosts, host)
}

func (j judge) fromURL(url string) string {
	id := policy.Identity(url)
	if host, name, ok := policy.SplitIdentity(id); ok {
		return identity(cmp.Or(j.policy.Unalias(host), host), name)
	}
	return id
}

// identity spells a repository in one way. GitHub ignores case.
func identity(host, name string) string { return policy.ForgeHost(host) + "/" + strings.ToLower(name) }
