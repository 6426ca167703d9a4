package broker

import (
	"slices"
	"strings"
	"sync"

	"cplt/classify"
	"cplt/classify/git"
	"cplt/classify/ssh"
	"cplt/policy"
	"cplt/report/event"
	"cplt/sandbox/broker/push"
)

// judgedPush is a push that is either rejected whole or may go on.
type judgedPush struct {
	rejection []byte      // The answer to give, if any update is refused.
	answer    push.Answer // Otherwise, where to copy the server's.
	finish    func()      // Logs what the server did.
}

// trusts reports whether the user's logins are used for the repository with this identity.
func (b *Broker) trusts(id string) bool {
	return slices.ContainsFunc(ssh.Trusted(b.policy), func(remote policy.Remote) bool { return remote.Is(id) })
}

// judgePush puts each update before the git guard. It asks the server and
// reads history only when the verdict depends on them.
func (b *Broker) judgePush(
	request *push.Request, id, url string, askDefaultBranch func() (string, error), fetch push.Fetch,
) (*judgedPush, error) {
	var checkout policy.Checkout
	for _, repo := range slices.Backward(b.policy.Repos) {
		if slices.ContainsFunc(repo.Remotes, func(remote policy.Remote) bool { return remote.Is(id) }) {
			checkout = repo.Checkout
		}
	}
	history := request.History(checkout, fetch)
	defer history.Close()
	var verdicts []classify.Verdict
	var err error
	askDefault := sync.OnceValues(func() (string, error) { return b.defaultBranch(id, askDefaultBranch) })
	b.rules.Judge(func(p *policy.Policy) classify.Verdict {
		verdicts, err = b.judgeUpdates(p, request, id, history, askDefault)
		if i := slices.IndexFunc(verdicts, refuses); i >= 0 {
			return verdicts[i]
		}
		return classify.Allow(id)
	})
	if err != nil {
		return nil, err
	}
	for i := range verdicts {
		verdicts[i] = b.rules.Number(verdicts[i])
	}
	record := func(i int, failure string) {
		b.record(event.Event{
			Kind: event.Push, Verdict: verdicts[i], Repo: checkout.Root, URL: url,
			Detail: request.Updates[i].Ref, Failure: failure,
		})
	}
	judged := new(judgedPush)
	judged.finish = func() {
		for i, failure := range request.Failures(&judged.answer) {
			if record(i, failure); failure == "" {
				b.notePush(id, request.Updates[i])
			}
		}
	}
	if first := slices.IndexFunc(verdicts, refuses); first >= 0 {
		reasons := make([]string, len(verdicts))
		for i, verdict := range verdicts {
			reasons[i] = "sandbox restriction: another ref in this push is refused"
			if !verdict.Passes() {
				reasons[i] = "sandbox restriction: " + verdict.Reason
				record(i, "")
			}
		}
		judged.rejection = request.Rejection(reasons, verdicts[first].MessageAfter(b.refusals.Count(verdicts[first])))
	}
	return judged, nil
}

// notePush adds an update that the server has made to the session's run of pushes, or begins one.
func (b *Broker) notePush(id string, u push.Update) {
	b.learned.add(func(facts policy.Learned) {
		key := policy.PushKey(id, u.Ref)
		run := facts.Pushed[key]
		if u.Creates() {
			run.Base = ""
		} else if run.Tip != u.Old {
			run.Base = u.Old
		}
		run.Tip = u.New
		facts.Pushed[key] = run
	})
}

func refuses(v classify.Verdict) bool { return !v.Passes() }

// judgeUpdates returns a verdict for each of a push's updates.
func (b *Broker) judgeUpdates(
	p *policy.Policy, request *push.Request, id string, history *push.History, defaultBranch func() (string, error),
) (verdicts []classify.Verdict, err error) {
	judge := func(u git.RefUpdate) classify.Verdict { return git.Update(p.Guards.Git, p.Repos, u) }
	allowed := func(u git.RefUpdate) bool { return judge(u).Decision == classify.Allowed }
	for _, update := range request.Updates {
		u := git.RefUpdate{Remote: id, Ref: update.Ref, Delete: update.Deletes()}
		asDefault, asForced := u, u
		asDefault.DefaultBranch, asForced.Force = strings.TrimPrefix(u.Ref, "refs/heads/"), true
		if judge(u).Decision != judge(asDefault).Decision {
			if u.DefaultBranch, err = defaultBranch(); err != nil {
				return nil, err
			}
		}
		if !update.Creates() && !u.Delete && allowed(u) && !allowed(asForced) {
			own := b.learned.now().Pushed[policy.PushKey(id, u.Ref)]
			u.Force = !history.Descends(update.New, update.Old)
			u.OnlyOwn = u.Force && own.Tip == update.Old && (own.Base == "" || history.Descends(update.New, own.Base))
		}
		verdict := judge(u)
		if verdict.Decision == classify.Allowed {
			verdict = git.WithOptions(p.Guards.Git, verdict, request.Options)
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}

// unreadablePush logs a push that cannot be judged, and returns what to tell the agent.
func (b *Broker) unreadablePush(id string, err error) string {
	v := classify.Malformed("git push "+id, err.Error()+".")
	b.record(event.Event{Kind: event.Push, Verdict: v})
	return v.Message()
}

// defaultBranch asks the server for a repository's default branch, once. An earlier session could have changed
// what the checkout says.
func (b *Broker) defaultBranch(id string, ask func() (string, error)) (string, error) {
	if branch, ok := b.branches.Load(id); ok {
		return branch.(string), nil
	}
	branch, err := ask()
	if branch != "" {
		b.branches.Store(id, branch)
	}
	return branch, err
}
