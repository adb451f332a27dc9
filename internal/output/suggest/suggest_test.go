package suggest

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"hosts", "roles", "ips", "podSubnet", "memory", "passwd", "passwdEnv", "node"}
	for word, want := range map[string]string{
		"host":        "hosts",
		"rolse":       "roles",
		"ip":          "ips",
		"POD_SUBNET":  "podSubnet",
		"mem":         "memory",
		"password":    "passwd",
		"passwordEnv": "passwdEnv",
		"ndoe":        "node",
		"banana":      "",
		"x":           "",
		"":            "",
	} {
		if got, ok := Nearest(word, known); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}
