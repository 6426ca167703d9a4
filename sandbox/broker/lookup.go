package broker

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"cplt/classify/api"
	"cplt/policy"
)

// lookupPauses lie between the tries of a look-up. A new pull request takes a moment to reach all of GitHub's replicas.
var lookupPauses = []time.Duration{200 * time.Millisecond, 600 * time.Millisecond, 1500 * time.Millisecond}

// maxRetryAfter is the longest wait that GitHub may ask for.
const maxRetryAfter = 10 * time.Second

// lookUp asks GitHub what a mutation's ids are, until it answers in full or waiting is no use.
func (x *exchange) lookUp(judgement api.Judgement, query []byte) ([]byte, error) {
	for try := 0; ; try++ {
		answer, err := x.askGraphQL(query)
		if err == nil {
			if err = judgement.Fault(answer); err == nil {
				return answer, nil
			}
		}
		fault, isFault := errors.AsType[*api.Fault](err)
		if _, answered := errors.AsType[answerError](err); answered {
			return nil, err
		} else if try == len(lookupPauses) || isFault && (fault.Lasts || fault.Wait > maxRetryAfter) {
			return nil, x.lookupFailure(err)
		}
		pause := lookupPauses[try]
		if isFault {
			pause = max(pause, fault.Wait)
		}
		select {
		case <-time.After(pause):
		case <-x.r.Context().Done():
			return nil, err
		}
	}
}

func (x *exchange) lookupFailure(err error) error {
	if _, isFault := errors.AsType[*api.Fault](err); !isFault {
		return err
	}
	err = fmt.Errorf("GitHub answered %w when asked which repository this concerns", err)
	return answerError(func() {
		x.gate.Failed(x.r.Method, x.target, err)
		x.say(http.StatusBadGateway,
			fmt.Sprintf("cplt did not send this request: %v. No rule refused it, so it may be tried again.", err))
	})
}

// askGraphQL sends a query of cplt's own to the API that the request is for.
func (x *exchange) askGraphQL(query []byte) ([]byte, error) {
	endpoint := "https://api." + x.site.forge + "/graphql"
	if !x.site.cloud() {
		endpoint = origin(x.site.scheme, x.target) + "/api/graphql"
	}
	response, err := x.ask(http.MethodPost, endpoint, query)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	switch status := response.StatusCode; status {
	case http.StatusOK:
		return io.ReadAll(io.LimitReader(response.Body, api.MaxBody))
	case http.StatusUnauthorized:
		x.logins.Invalidate()
		return nil, answerError(x.askForLogin)
	default:
		return nil, &api.Fault{
			Message: response.Status, Lasts: status < 500 && seconds == 0, Wait: time.Duration(seconds) * time.Second,
		}
	}
}

// learnNames notes the current names and the numbers of the repositories in scope.
func (x *exchange) learnNames(judgement api.Judgement, answer []byte) {
	names := judgement.Names(answer)
	for number, name := range names.Numbers {
		x.learned.numbers.Store(x.site.forge+"/"+number, name)
	}
	if len(names.Renamed) > 0 {
		x.learned.add(func(facts policy.Learned) { maps.Copy(facts.Renamed, names.Renamed) })
	}
	if names.Answered {
		x.learned.named.Store(x.site.forge, true)
	}
}
