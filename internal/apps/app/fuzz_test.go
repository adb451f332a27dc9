package app

import "testing"

// A merge gives YAML with as many documents as the file had.
func FuzzMerge(f *testing.F) {
	f.Add("a: &x {b: 1, c: [2]}\nd: {<<: *x, e: 0644}\n---\nf: no\n", "a: {b: }\nd: |\n  text\n")
	f.Add("# note\n", "a: {<<: [{b: 1}, {c: 2}]}")
	f.Add("a: 1", "!!merge b: [[c]]")
	f.Add("a: 1\n<<: {a: &x [*x]}", "b: 2")
	f.Add("a: 1\n<<: {a: {<<: [[b]]}}", "c: 2")
	f.Fuzz(func(t *testing.T, file, data string) {
		merged, err := merge([]byte(file), []byte(data))
		if err != nil {
			return
		}
		before, _ := documents([]byte(file))
		if after, err := documents(merged); err != nil || len(before) > 0 && len(after) != len(before) {
			t.Errorf("%d documents became %d (%v):\n%s", len(before), len(after), err, merged)
		}
	})
}
