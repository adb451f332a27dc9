package render

import "reflect"

// copyData gives maps and lists the types that sprig expects. Being copies, they also keep
// set and merge from changing what the next template sees.
func copyData(data any) any {
	v := reflect.ValueOf(data)
	switch {
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		entries := make(map[string]any, v.Len())
		for key, value := range v.Seq2() {
			entries[key.String()] = copyData(value.Interface())
		}
		return entries
	case v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = copyData(v.Index(i).Interface())
		}
		return items
	}
	return data
}
