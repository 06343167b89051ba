package config

// A Webhook is told of each call that waits for a person.
type Webhook struct {
	Endpoint
	Details bool // whether it gets the arguments and the reasons too
}

func (d *decoder) webhook(e entry) *Webhook {
	w := &Webhook{}
	present := d.endpoint(e, &w.Endpoint, fields{"details": func(e entry) { w.Details = d.boolean(e) }})
	d.require(e, present, `write it like {url: "${WEBHOOK_URL}"}`, "url")
	w.key = "approval.webhook"
	return w
}

// Secrets is [Server.Secrets] for a webhook, which may be nil. Its whole URL is one: chat services put the key in the path.
func (w *Webhook) Secrets(lookup func(string) (string, bool)) []string {
	if w == nil {
		return nil
	}
	secrets := w.asServer().Secrets(lookup)
	if x, err := w.Expand(lookup); err == nil {
		secrets = append(secrets, x.URL)
	}
	return secrets
}
