package warden

import (
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"golang.org/x/sys/unix"
)

// Random values reach every field, so this fails when one of a kind that the codec lacks is added.
func TestEveryRequestArrivesWhole(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 50 {
		sent := reflect.New(reflect.TypeFor[request]()).Elem()
		fill(sent, random, 4)
		message, got := encode(nil, sent), request{}
		rest, err := decode(message, reflect.ValueOf(&got).Elem())
		if err != nil || len(rest) > 0 || !reflect.DeepEqual(got, sent.Interface()) {
			t.Fatalf("sent %+v\ngot %+v, %d bytes left, error %v", sent, got, len(rest), err)
		}
		if _, err := decode(message[:random.Intn(len(message))], reflect.ValueOf(new(request)).Elem()); err == nil {
			t.Fatal("a message that was cut short was read")
		}
	}
}

func fill(v reflect.Value, random *rand.Rand, depth int) {
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				fill(field, random, depth)
			}
		}
	case reflect.Pointer:
		if random.Intn(4) > 0 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem(), random, depth)
		}
	case reflect.Slice:
		for i := range random.Intn(depth) {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			fill(v.Index(i), random, depth-1)
		}
	case reflect.String:
		name := make([]byte, random.Intn(200)) // Not UTF-8, as a file's name need not be.
		random.Read(name)
		v.SetString(string(name))
	default:
		value, _ := quick.Value(v.Type(), random)
		v.Set(value)
	}
}

func TestAReceivedDescriptorReachesNoChild(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	sender, receiver := &conn{fd: pair[0], fds: []int{pair[0]}}, &conn{fd: pair[1]}
	if err := send(sender, Reply{}); err != nil {
		t.Fatal(err)
	}
	if _, err := receive[Reply](receiver); err != nil || len(receiver.fds) != 1 {
		t.Fatal(err, receiver.fds)
	}
	if flags, err := unix.FcntlInt(uintptr(receiver.fds[0]), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC == 0 {
		t.Errorf("flags %#x, %v", flags, err)
	}
}
