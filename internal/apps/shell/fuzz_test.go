package shell

import "testing"

// Reading ends, and every call has a program.
func FuzzCalls(f *testing.F) {
	f.Add(`a=(1 2); f() { "$@"; }; for i in "${a[@]}"; do f tool ${b:=$i} $(cat a.sh) <(echo x); done`)
	f.Add("cd $(dirname $0); . a.sh; sh -c 'eval $1' x y; cat <<-EOF >>f\n\t${x#y} $((1+2))\nEOF")
	f.Add("a=x; f() { a=$a$a; f; }; f; echo {1..999}{1..999}{1..999}")
	f.Fuzz(func(t *testing.T, code string) {
		calls, _ := Calls(Source{Commands: []string{code}, Paths: []string{"a.sh"}, Read: func(string) (string, bool) { return code, true }})
		for _, call := range calls {
			if len(call.Words) == 0 {
				t.Errorf("%+v has no program", call)
			}
		}
	})
}
