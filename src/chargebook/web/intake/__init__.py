"""Files that come over HTTP: uploads, their mappings, and webhooks."""
