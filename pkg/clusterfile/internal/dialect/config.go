package dialect

import (
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

const whyNoApps = "the apps were in sealer's image; build each with `slipway image build`, and list it in spec.image"

func (t *translator) readConfig(doc *yaml.Node) {
	name, spec := t.openDocument(doc, "Config")
	defer spec.close()
	if name == nil {
		name = text("config", doc.Line)
	}
	if t.from == Sealer {
		t.addSealerFile(name, spec, textOf(spec.scalar("appName")))
		return
	}

	ours := t.readOverlay(spec, "", "override", "merge", "insert", "append")
	if find(ours, "data") == nil {
		put(ours, "data", text("", spec.line))
	}
	earlier := slices.IndexFunc(t.configs, func(c *yaml.Node) bool { return textOf(find(c, "metadata.name")) == name.Value })
	if earlier >= 0 {
		t.notice(t.configs[earlier].Line, "Config", "is not used: the one of the same name on line %d takes its place", doc.Line)
	}
	var config []*yaml.Node
	if t.readMatch(spec, ours) {
		config = append(config, document("Config", name, doc.Line))
		put(config[0], "spec", ours)
	}
	if earlier >= 0 {
		t.configs = slices.Replace(t.configs, earlier, earlier+1, config...)
	} else {
		t.configs = append(t.configs, config...)
	}
}

// readMatch reports whether the Config concerns any image.
func (t *translator) readMatch(spec *object, ours *yaml.Node) bool {
	match := spec.scalar("match")
	image, listed := t.images[textOf(match)]
	if match != nil && !listed {
		t.notice(match.Line, spec.at("match"), "the Config is not used: spec.image does not list %.200s", match.Value)
		return false
	}
	if match != nil {
		put(ours, "match", text(image, match.Line))
	}
	file := textOf(find(ours, "path"))
	mayMeanBase := match == nil && (strings.HasPrefix(file, "etc/") || strings.HasPrefix(file, "scripts/"))
	if (match != nil && image == t.base || mayMeanBase) && file != "etc/kubeadm.yml" && file != "statics/audit-policy.yml" {
		t.notice(spec.line, spec.at("path"), "Slipway's base image does not read %.200s; settings of the runtime and of registries go in spec.containerRuntime and spec.registries", file)
	}
	return true
}

// readOverlay reads what all Configs have. The first of the strategies replaces the file.
func (t *translator) readOverlay(spec *object, folder string, strategies ...string) *yaml.Node {
	ours := mapping(spec.line)
	if file := spec.scalar("path"); file != nil {
		// Both tools join the path to the image's root, so a leading slash means nothing.
		put(ours, "path", text(path.Join(folder, strings.TrimLeft(file.Value, "/")), file.Line))
	}
	put(ours, "data", spec.scalar("data"))
	switch strategy := spec.scalar("strategy"); {
	case strategy == nil || strategy.Value == strategies[0]:
	case slices.Contains(strategies, strategy.Value):
		put(ours, "strategy", strategy)
	default:
		t.notice(strategy.Line, spec.at("strategy"), "%.80q is no strategy of %s, so the data replaces the file%s", strategy.Value, t.from, didYouMean(strategy.Value, strategies))
	}
	return ours
}

// addSealerFile makes a Config of one of sealer's, or of a file of an Application.
func (t *translator) addSealerFile(name *yaml.Node, spec *object, app string) {
	folder := ""
	if app != "" {
		folder = "application/apps/" + app
	}
	ours := t.readOverlay(spec, folder, "overwrite", "merge")
	if process := spec.scalar("process"); process != nil {
		steps := split(process.Value, "|")
		data, err := processData(textOf(find(ours, "data")), steps)
		if err != nil {
			t.refuse(process.Line, spec.at("process"), "%v", err)
		}
		put(ours, "data", text(data, process.Line))
		if slices.Contains(steps, "toSecret") {
			put(ours, "strategy", text("merge", process.Line))
		}
		t.notice(process.Line, spec.at("process"), "is carried out as the file is read; a converted file holds the result")
	}
	t.notice(spec.line, spec.at("path"), "%.200s matters only to an image in spec.image that reads it; Slipway's base has none of sealer's files", textOf(find(ours, "path")))

	config := document("Config", text(unique(name.Value, t.configs), name.Line), spec.line)
	put(config, "spec", ours)
	t.configs = append(t.configs, config)
}

// unique numbers a name that one of the documents has, because sealer applies them all.
func unique(name string, docs []*yaml.Node) string {
	taken := map[string]bool{}
	for _, doc := range docs {
		taken[textOf(find(doc, "metadata.name"))] = true
	}
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}

// Each toBase64 makes the data a third longer.
const maxProcessSteps = 8

// processData runs sealer's pipeline. Its errors never show the data.
func processData(data string, steps []string) (string, error) {
	if len(steps) > maxProcessSteps {
		return "", fmt.Errorf("exceeds the limit of %d steps", maxProcessSteps)
	}
	var values map[string]string // once the steps act on each top-level value
	for _, step := range steps {
		var err error
		switch {
		case !slices.Contains([]string{"value", "toJson", "toBase64", "toSecret"}, step):
			err = fmt.Errorf("unknown step %.80q; use value, toJson, toBase64 or toSecret", step)
		case step == "toSecret":
		case step == "value" && values == nil:
			values, err = topLevelValues(data)
		case values == nil:
			data, err = convertText(data, step)
		default:
			for key := range values {
				if values[key], err = convertText(values[key], step); err != nil {
					break
				}
			}
		}
		if err != nil {
			return "", err
		}
	}
	if slices.Contains(steps, "toSecret") {
		return secretData(data, values)
	}
	if values == nil {
		return data, nil
	}
	out, err := kubeyaml.Marshal(values)
	return string(out), err
}

func convertText(data, step string) (string, error) {
	switch step {
	case "toBase64":
		return base64.StdEncoding.EncodeToString([]byte(data)), nil
	case "toJson":
		out, err := kubeyaml.YAMLToJSON([]byte(data))
		if err != nil {
			return "", errors.New("toJson needs data that is YAML")
		}
		return string(out), nil
	}
	return data, nil
}

// topLevelValues returns plain values as they are spelt, and the others as YAML.
func topLevelValues(data string) (map[string]string, error) {
	var nodes map[string]yaml.Node
	if yaml.Unmarshal([]byte(data), &nodes) != nil {
		return nil, errors.New("value and toSecret need data that is a YAML mapping")
	}
	values := map[string]string{}
	for key, node := range nodes {
		values[key] = textOf(&node)
		if node.Kind != yaml.ScalarNode {
			out, err := yaml.Marshal(&node)
			if err != nil {
				return nil, fmt.Errorf("the value of %.80q cannot be written as YAML", key)
			}
			values[key] = string(out)
		}
	}
	return values, nil
}

// secretData returns what to merge into a Secret for it to hold the values.
func secretData(data string, values map[string]string) (_ string, err error) {
	if values == nil {
		if values, err = topLevelValues(data); err != nil {
			return "", err
		}
	}
	for key, value := range values {
		values[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	out, err := kubeyaml.Marshal(map[string]map[string]string{"data": values})
	return string(out), err
}

func (t *translator) readApplication(doc *yaml.Node) {
	_, spec := t.openDocument(doc, "Application")
	if t.launch != nil {
		spec.skip("cmds", "the Cluster's cmd counts")
	} else if lines := spec.scalars("cmds"); len(lines) > 0 {
		t.launch = script(lines)
	}
	spec.skip("launchApps", whyNoApps)
	for _, app := range spec.objects("configs") {
		name := app.scalar("name")
		if name == nil {
			t.refuse(app.line, app.at("name"), "is required")
			continue
		}
		app.skip("env", "variables are the same for all images; put them in spec.env")
		app.skip("launch", whyNoApps)
		for _, file := range app.objects("files") {
			t.addSealerFile(name, file, name.Value)
			file.close()
		}
		app.close()
	}
	spec.close()
}
