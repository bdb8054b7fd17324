package site

import (
	"cmp"
	"fmt"
	"mime"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/accpca/toolkit/notebooks/tools/ipynb"
)

// resourceAttributes lists, for each tag, the attributes that make a browser load a URL.
// The pages' content security policy blocks whatever else a style or script requests.
var resourceAttributes = map[string][]string{
	"audio": {"src"}, "embed": {"src"}, "iframe": {"src"}, "image": {"href", "xlink:href"}, "img": {"src"},
	"link": {"href"}, "object": {"data"}, "script": {"src"}, "source": {"src"}, "video": {"src", "poster"},
}

var (
	mediaTags        = []string{"audio", "image", "img", "source", "video"}
	mediaTypePattern = regexp.MustCompile(`^(image|audio|video)/`)
)

// rewriteReferences returns an HTML fragment with its media embedded, its other resources removed,
// and its links valid in the output. Text, and tags with no such attribute, keep their bytes.
func (r *renderer) rewriteReferences(fragment string, attachments map[string]ipynb.Bundle) (string, error) {
	var output strings.Builder
	tokenizer := html.NewTokenizer(strings.NewReader(fragment))
	for {
		tokenType := tokenizer.Next()
		text := string(tokenizer.Raw())
		if tokenType == html.StartTagToken || tokenType == html.SelfClosingTagToken {
			if tag := tokenizer.Token(); tag.Data == "a" || resourceAttributes[tag.Data] != nil {
				var err error
				if text, err = r.rewriteTag(tag, attachments); err != nil {
					return "", err
				}
			}
		}
		output.WriteString(text)
		if tokenType == html.ErrorToken { // the end of the fragment
			return output.String(), nil
		}
	}
}

// rewriteTag returns the HTML that replaces a start tag. An image or frame that is not embedded becomes a link.
func (r *renderer) rewriteTag(tag html.Token, attachments map[string]ipynb.Bundle) (string, error) {
	var kept []html.Attribute
	var fallbackLink string
	for _, attribute := range tag.Attr {
		reference := attribute.Val
		switch {
		case attribute.Key == "srcset": // src holds the same image
			continue
		case tag.Data == "a" && attribute.Key == "href":
			attribute.Val = r.resolveLink(reference)
		case !slices.Contains(resourceAttributes[tag.Data], attribute.Key) || reference == "" || strings.HasPrefix(reference, "data:"):
			// The attribute causes no request, so it is kept unchanged.
		case slices.Contains(mediaTags, tag.Data) && !isRemote(reference):
			media, err := r.readMedia(reference, attachments)
			if err != nil {
				return "", fmt.Errorf("cannot embed %s: %w", reference, err)
			}
			attribute.Val = media.encodeDataURL()
		default:
			r.addWarning("<%s> would request %s, so it is left out", tag.Data, reference)
			if attribute.Val = ""; isRemote(reference) && tag.Data != "script" && tag.Data != "link" {
				fallbackLink = fmt.Sprintf(`<a href="%s">%s</a>`, html.EscapeString(reference), html.EscapeString(cmp.Or(getAttribute(tag, "alt"), reference)))
			}
		}
		if attribute.Val != "" || reference == "" {
			kept = append(kept, attribute)
		}
	}
	if tag.Attr = kept; fallbackLink != "" && tag.Data == "img" {
		return fallbackLink, nil
	}
	return fallbackLink + tag.String(), nil
}

func getAttribute(tag html.Token, key string) string {
	if i := slices.IndexFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return tag.Attr[i].Val
	}
	return ""
}

func isRemote(reference string) bool {
	address, err := url.Parse(reference)
	return err == nil && address.Host != ""
}

// findLocalPath returns the file that a URL without a host names, relative to the page's source.
func (r *renderer) findLocalPath(reference string) string {
	if address, err := url.Parse(reference); err == nil { // otherwise it is a file name with a bare percent sign
		reference = address.Path
	}
	if filepath.IsAbs(reference) {
		return reference
	}
	return filepath.Join(filepath.Dir(r.page.source), reference)
}

// readMedia returns the attachment or local file that reference names. It must be an image, audio or video.
func (r *renderer) readMedia(reference string, attachments map[string]ipynb.Bundle) (mediaFile, error) {
	if name, isAttachment := strings.CutPrefix(reference, "attachment:"); isAttachment {
		if unescaped, err := url.PathUnescape(name); err == nil && attachments[name] == nil {
			name = unescaped
		}
		if attachments[name] == nil {
			return mediaFile{}, fmt.Errorf("the cell has no attachment named %q", name)
		}
		return decodeImage(attachments[name])
	}
	path := r.findLocalPath(reference)
	mediaType := mime.TypeByExtension(filepath.Ext(path))
	if !mediaTypePattern.MatchString(mediaType) {
		return mediaFile{}, fmt.Errorf("its extension %q is not that of an image, audio or video", filepath.Ext(path))
	}
	content, err := os.ReadFile(path)
	return mediaFile{mediaType: mediaType, content: content}, err
}

// resolveLink turns a link of the page into one that is valid in the output, or "" if it has no target there.
// A self-contained page is written beside its notebook, so its links stay as they are.
func (r *renderer) resolveLink(reference string) string {
	address, err := url.Parse(reference)
	if err != nil || address.Scheme != "" || address.Host != "" || address.Path == "" {
		return reference
	}
	source := r.findLocalPath(reference)
	if _, err := os.Stat(source); err != nil {
		r.addWarning("the link to %s is removed: the file does not exist", reference)
		return ""
	}
	if r.site == nil {
		return reference
	}
	path, err := r.site.publishFile(source)
	if err != nil {
		r.addWarning("the link to %s is removed: %v", reference, err)
	}
	if err != nil || path == "" {
		return ""
	}
	address.Path = ""
	return r.page.URL(path) + address.String()
}
