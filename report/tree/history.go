package tree

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cplt/policy/repo"
	"cplt/report/redact"
)

const (
	// CommitLimit is the number of commits that are listed for a tree.
	CommitLimit = 1000
	// rewriteChecks bounds the branches whose old tip is looked for, at one git each.
	rewriteChecks = 50
)

// History is what became of a checkout's branches.
type History struct {
	Before  Head      `json:"before,omitzero"`
	After   Head      `json:"after,omitzero"`
	Refs    []RefMove `json:"refs,omitempty"`
	Commits []Commit  `json:"commits,omitempty"` // Newest first.
	Problem string    `json:"problem,omitempty"`
}

// Head is what is checked out. A detached one has no branch, an unborn one nothing.
type Head struct {
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// RefMove is a local ref that was made, moved or deleted.
type RefMove struct {
	Name      string `json:"name"`
	From      string `json:"from,omitempty"`
	To        string `json:"to,omitempty"`
	Rewritten bool   `json:"rewritten,omitempty"` // From is no longer part of the branch.
}

// Commit is one that no ref reached at launch and a local one reaches now.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	Files   []Path `json:"files,omitempty"`
	// A remote has it, and it is older than the session or someone else's. Or another worktree made it.
	Fetched bool `json:"fetched,omitempty"`
}

type refs struct {
	Head    Head
	Tips    map[Path]string
	Holders map[Path]Path // The worktree that has each branch checked out.
	Stashes []string      // Newest first.
	Problem string
}

// sharedRefs are the refs that a repository's worktrees have in common, at one moment.
type sharedRefs struct {
	mu sync.Mutex
	refs
}

func (s *sharedRefs) read(git *repo.Git) refs {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Tips == nil { // A failure may be one worktree's alone.
		s.refs = listRefs(git)
	}
	return s.refs
}

func listRefs(git *repo.Git) refs {
	out, err := output(git.Command("for-each-ref", "--format=%(objectname) %(refname) %(worktreepath)%00"))
	if err != nil {
		return refs{Problem: err.Error()}
	}
	r := refs{Tips: map[Path]string{}, Holders: map[Path]Path{}}
	for line := range strings.SplitSeq(string(out), "\x00\n") {
		if line == "" {
			continue
		}
		id, name, _ := strings.Cut(line, " ")
		name, holder, _ := strings.Cut(name, " ")
		r.Tips[Path(name)] = id
		if holder != "" {
			r.Holders[Path(name)] = Path(holder)
		}
	}
	if r.Tips["refs/stash"] != "" {
		out, _ = output(git.Command("rev-list", "--walk-reflogs", "refs/stash", "--"))
		r.Stashes = strings.Fields(string(out))
	}
	return r
}

// readRefs adds the checkout's own HEAD to the shared refs. Git is asked unless the file names one of those.
func (b *baseline) readRefs(shared *sharedRefs) refs {
	r := shared.read(b.git())
	if r.Problem != "" {
		return r
	}
	name, _ := strings.CutPrefix(strings.TrimSpace(ruleFile(string(b.GitDir)+"/HEAD")), "ref: ")
	if r.Tips[Path(name)] == "" {
		out, _ := output(b.git().Command("symbolic-ref", "--quiet", "HEAD"))
		name = strings.TrimSpace(string(out))
	}
	if id := r.Tips[Path(name)]; id != "" {
		r.Head = Head{strings.TrimPrefix(name, "refs/heads/"), id}
		return r
	}
	out, _ := output(b.git().Command("rev-parse", "--quiet", "--verify", "HEAD"))
	r.Head.Commit = strings.TrimSpace(string(out))
	return r
}

func (b *baseline) history() History {
	was, is := b.Refs, b.readRefs(&b.repository().atEnd)
	h := History{Before: was.Head, After: is.Head, Problem: was.Problem + is.Problem}
	if h.Problem != "" {
		return h
	}
	var tips string
	var olds, remotes strings.Builder // The commits to leave out, as git rev-list --stdin takes them.
	if is.Head.Commit != was.Head.Commit && is.Head.Commit != "" {
		tips = is.Head.Commit + "\n"
	}
	if was.Head.Commit != "" {
		olds.WriteString("^" + was.Head.Commit + "\n")
	}
	others := sync.OnceValue(b.readElsewhere)
	all := maps.Clone(was.Tips)
	maps.Copy(all, is.Tips)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		move := RefMove{Name: string(name), From: was.Tips[name], To: is.Tips[name]}
		if move.From != "" {
			olds.WriteString("^" + move.From + "\n")
		}
		if move.From == move.To {
			continue
		} else if strings.HasPrefix(move.Name, "refs/remotes/") {
			if move.To != "" {
				remotes.WriteString("^" + move.To + "\n")
			}
			continue
		}
		if name != Path("refs/heads/"+is.Head.Branch) && others().moved(move.To, was.Holders[name], is.Holders[name]) {
			continue
		}
		if move.To != "" && name != "refs/stash" {
			tips += move.To + "\n"
			move.Rewritten = move.From != "" && len(h.Refs) < rewriteChecks && !b.isAncestor(move.From, move.To)
		}
		h.Refs = append(h.Refs, move)
	}
	for i, id := range was.Stashes {
		if !slices.Contains(is.Stashes, id) && (i > 0 || len(is.Stashes) > 0) {
			h.Refs = append(h.Refs, RefMove{Name: "refs/stash@{" + strconv.Itoa(i) + "}", From: id})
		}
	}
	if tips != "" {
		var err error
		if h.Commits, err = b.commits(tips+olds.String(), remotes.String()); err != nil {
			h.Problem = err.Error()
		}
		for i, commit := range h.Commits {
			h.Commits[i].Fetched = commit.Fetched || others().made[commit.ID]
		}
	}
	return h
}

// walk runs a git that follows parents, without the files that could give it other parents than the true ones.
func (b *baseline) walk(revisions string, args ...string) (string, error) {
	cmd := b.git().Command(append([]string{"-c", "core.commitGraph=false"}, args...)...)
	cmd.Stdin = strings.NewReader(revisions)
	cmd.Env = append(cmd.Env, "GIT_GRAFT_FILE=/dev/null/none")
	out, err := output(cmd)
	return string(out), err
}

func (b *baseline) isAncestor(from, to string) bool {
	_, err := b.walk("", "merge-base", "--is-ancestor", from, to)
	return err == nil
}

func (b *baseline) commits(revisions, remotes string) (commits []Commit, err error) {
	out, err := b.walk(revisions, "log", "--ignore-missing", "--stdin", "--max-count="+strconv.Itoa(CommitLimit),
		"-z", "--root", "--name-only", "--no-renames", "--format=%x00%H%x00%ct%x00%ce%x00%<(400,trunc)%s")
	var unpublished string
	if remotes != "" && err == nil {
		unpublished, err = b.walk(revisions+remotes, "rev-list",
			"--ignore-missing", "--stdin", "--max-count="+strconv.Itoa(CommitLimit))
	}
	user := b.config().Get("user.email")
	// An empty field opens each commit, since no file's name is empty.
	for fields := strings.Split(out, "\x00"); len(fields) > 5; {
		commit := Commit{ID: fields[1], Subject: redact.Text(strings.TrimSpace(fields[4]))}
		when, _ := strconv.ParseInt(fields[2], 10, 64)
		foreign := when < b.Taken.Unix() || user != "" && fields[3] != user
		commit.Fetched = foreign && remotes != "" && !strings.Contains(unpublished, commit.ID)
		fields = fields[5:]
		for fields[0] = strings.TrimPrefix(fields[0], "\n"); len(fields) > 1 && fields[0] != ""; fields = fields[1:] {
			commit.Files = append(commit.Files, Path(fields[0]))
		}
		commits = append(commits, commit)
	}
	return commits, err
}
