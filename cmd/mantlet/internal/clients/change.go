package clients

import (
	"fmt"
	"slices"
	"strings"
)

// A change is one edit to a file, as the record keeps it.
type change struct {
	Did  string   `json:"did"`
	Path []string `json:"path"`
	Text string   `json:"text,omitempty"`
}

const (
	took     = "took"     // the value Text from Path
	put      = "put"      // a value at Path
	made     = "made"     // an empty object or list at Path, for other changes to fill
	appended = "appended" // the item Text to the list at Path
	dropped  = "dropped"  // the item Text from the list at Path
	inserted = "inserted" // Text into the field Path of a Markdown file
)

func (f *file) failed(err error, path []string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: cannot edit %s: %w\nhint: fix it in an editor; the file is as it was", f.path, strings.Join(path, "."), err)
}

func (f *file) remove(path ...string) error {
	text, err := f.take(path...)
	f.changes = append(f.changes, change{took, path, text})
	return f.failed(err, path)
}

// set writes value at path, in place of what is there.
func (f *file) set(value any, path ...string) error {
	if f.get(path...) != nil {
		if err := f.remove(path...); err != nil {
			return err
		}
	}
	f.noteMade(path[:len(path)-1])
	text, err := f.spell(value, path...)
	if err == nil {
		err = f.put(text, path...)
	}
	f.changes = append(f.changes, change{Did: put, Path: path})
	return f.failed(err, path)
}

// include appends item to the list at path in a JSON file, unless it is there.
func (f *file) include(item any, path ...string) error {
	text, err := f.spell(item, append(slices.Clone(path), "item")...)
	doc := f.document.(*jsonDocument)
	if err != nil || doc.index(text, path...) >= 0 {
		return f.failed(err, path)
	}
	f.noteMade(path)
	f.changes = append(f.changes, change{appended, path, text})
	return f.failed(doc.appendItem(text, path...), path)
}

// exchange puts fresh in the place of old in the list at path in a JSON file, and reports whether old was there.
func (f *file) exchange(old, fresh any, path ...string) bool {
	oldText, oldErr := f.spell(old, append(slices.Clone(path), "item")...)
	freshText, freshErr := f.spell(fresh, append(slices.Clone(path), "item")...)
	if oldErr != nil || freshErr != nil || !f.document.(*jsonDocument).replaceItem(oldText, freshText, path...) {
		return false
	}
	f.changes = append(f.changes, change{dropped, path, oldText}, change{appended, path, freshText})
	return true
}

func (f *file) noteMade(path []string) {
	if doc, ok := f.document.(*jsonDocument); ok {
		for i := range path {
			if doc.find(path[:i+1]) == nil {
				f.changes = append(f.changes, change{Did: made, Path: path[:i+1]})
			}
		}
	}
}

// undo reverses c in a file that others have edited since. It overwrites nothing of theirs,
// and reports whether that kept a value from coming back.
func (f *file) undo(c change) (blocked bool, err error) {
	now := f.get(c.Path...)
	doc, isJSON := f.document.(*jsonDocument)
	switch {
	case c.Did == inserted:
		if page, ok := f.document.(*markdown); ok {
			for _, field := range toolField().FindAllStringSubmatch(frontMatter().FindString(page.text), -1) {
				if field[1] == c.Path[0] {
					page.text = strings.Replace(page.text, field[0], strings.Replace(field[0], c.Text, "", 1), 1)
				}
			}
		}
	case c.Did == took && now != nil:
		return true, nil
	case c.Did == took:
		err = f.put(c.Text, c.Path...)
	case c.Did == put && now != nil, c.Did == made && (string(now) == "{}" || string(now) == "[]"):
		_, err = f.take(c.Path...)
	case c.Did == appended && isJSON:
		doc.removeItem(c.Text, c.Path...)
	case c.Did == dropped && isJSON && doc.index(c.Text, c.Path...) < 0:
		err = doc.appendItem(c.Text, c.Path...)
	}
	return false, f.failed(err, c.Path)
}
