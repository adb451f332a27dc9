package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/pelletier/go-toml/v2"
	"sigs.k8s.io/yaml"
)

// library returns the functions that templates may call. One that finds nothing returns an absence.
//
// They are sprig's, but for those that must handle an undefined value or keep values out of their errors.
// sprig has no YAML, TOML or subnet functions, and Helm does not export its own.
func (r *renderer) library() template.FuncMap {
	functions := sprig.TxtFuncMap()
	delete(functions, "getHostByName")
	boundGenerators(functions)
	maps.Copy(functions, template.FuncMap{
		// text/template's own, which it does not export by name.
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
		"len":   func(value any) int { return reflect.ValueOf(value).Len() },
		"index": index,

		"env": r.env, "expandenv": r.expandEnv,
		"default": r.withDefault, "dig": dig, "required": required,
		"fail": func(message string) (string, error) { return "", refusal{message: message} },

		"toYaml": toYAML, "fromYaml": fromYAML[map[string]any], "fromYamlArray": fromYAML[[]any],
		"toJson": functions["mustToJson"], "fromJson": fromJSON[any], "fromJsonArray": fromJSON[[]any],
		"toToml": toTOML,
		"ipNet":  ipNet, "ipAt": ipAt,
	})
	return functions
}

func index(value any, keys ...any) any {
	for _, key := range keys {
		if value = element(value, key); value == nil {
			return absence{}
		}
	}
	return value
}

func (r *renderer) env(name string) any {
	if r.getenv != nil {
		if value, ok := r.getenv(name); ok {
			return value
		}
	}
	if !r.spelt(name) {
		return absence{name: "an environment variable that a value names", fromEnv: true}
	}
	return absence{name: "the environment variable " + name, fromEnv: true}
}

func (r *renderer) expandEnv(text string) any {
	var lacking any
	expanded := os.Expand(text, func(name string) string {
		value := r.env(name)
		text, ok := value.(string)
		if !ok && lacking == nil {
			lacking = value
		}
		return text
	})
	if lacking != nil {
		return lacking
	}
	return expanded
}

func (r *renderer) withDefault(fallback any, given ...any) any {
	if len(given) > 0 {
		if set, _ := template.IsTrue(given[0]); set {
			return given[0]
		}
	}
	if u, ok := fallback.(undefined); ok && r.emptyEnvDefault && u.absence().fromEnv {
		return ""
	}
	return fallback
}

// dig takes keys, a default and a map.
func dig(args ...any) (any, error) {
	if len(args) < 3 {
		return nil, plainError("needs keys, a default and a map")
	}
	keys, fallback, value := args[:len(args)-2], args[len(args)-2], args[len(args)-1]
	if u, ok := firstUndefined(keys); ok {
		return u, nil
	}
	for _, key := range keys {
		if value = element(value, key); value == nil {
			return fallback, nil
		}
	}
	return value, nil
}

// refusal is the template's own complaint, by fail or required.
type refusal struct{ message, variable string }

func (e refusal) Error() string { return e.message }

func required(message string, value any) (any, error) {
	if u, ok := value.(undefined); ok {
		return nil, refusal{message, u.absence().name}
	}
	if value == nil || value == "" {
		return nil, refusal{message: message}
	}
	return value, nil
}

func (r *renderer) refused(s site, e refusal) error {
	if !r.spelt(e.message) {
		e.message = "the template stops at " + s.source // the message may have values in it
	}
	if e.variable != "" {
		return r.errorAt(s, "%s is not set: %s", e.variable, e.message)
	}
	return r.errorAt(s, "%s", e.message)
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func toTOML(value any) (string, error) {
	text, err := toml.Marshal(value)
	return string(text), err
}

func fromYAML[T any](text string) (value T, err error) {
	if yaml.Unmarshal([]byte(text), &value) != nil {
		return value, plainError("the text is not YAML; fromYaml reads a map, and fromYamlArray a list")
	}
	return value, nil
}

func fromJSON[T any](text string) (value T, err error) {
	if strings.TrimSpace(text) != "" && json.Unmarshal([]byte(text), &value) != nil {
		return value, plainError("the text is not JSON, or for fromJsonArray not a list")
	}
	return value, nil
}

const errNotCIDR plainError = "needs one subnet, such as 10.96.0.0/22"

func ipNet(cidr string) (string, error) {
	subnet, err := netip.ParsePrefix(cidr)
	if err != nil {
		return "", errNotCIDR
	}
	return subnet.Masked().String(), nil
}

// ipAt returns a subnet's nth address; the network's own is number 0.
func ipAt(cidr string, n int64) (string, error) {
	subnet, err := netip.ParsePrefix(cidr)
	if err != nil {
		return "", errNotCIDR
	}
	bytes := subnet.Masked().Addr().AsSlice()
	offset := big.NewInt(n)
	if n < 0 || offset.BitLen() > subnet.Addr().BitLen()-subnet.Bits() {
		return "", plainError("the subnet has no address of that number")
	}
	ip, _ := netip.AddrFromSlice(offset.Add(offset, new(big.Int).SetBytes(bytes)).FillBytes(bytes))
	return ip.String(), nil
}
