//go:build !linux

package watch

// notifier watches nothing here, since kqueue needs a descriptor for every folder. The watch then polls.
type notifier struct{}

func newNotifier(func([]change)) notifier { return notifier{} }

func (notifier) watch([]string) (added, complete bool) { return false, false }

func (notifier) close() {}
