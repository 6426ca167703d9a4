package classify

import (
	"hash/fnv"
	"strconv"
	"sync"
)

const (
	retries     = 2    // How often a refusal is explained before the agent is told to stop.
	maxRefusals = 4096 // Bounds the memory that distinct refusals take.
)

// Repeats counts refusals. Its zero value is ready.
type Repeats struct {
	mu    sync.Mutex
	times map[uint64]int
}

// Count returns how often the same thing has now been refused for the same reason.
func (r *Repeats) Count(v Verdict) int {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(v.Subject + "\x00" + v.Reason))
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.times == nil || len(r.times) >= maxRefusals {
		r.times = map[uint64]int{}
	}
	r.times[hash.Sum64()]++
	return r.times[hash.Sum64()]
}

// MessageAfter is Message, with a fourth line for an agent that keeps trying.
func (v Verdict) MessageAfter(times int) string {
	if times <= retries {
		return v.Message()
	}
	return v.Message() + "Stop retrying: this has now been refused " +
		strconv.Itoa(times) + " times, and no other spelling will be allowed.\n"
}
