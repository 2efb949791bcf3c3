"""Getting a site's verdict: from memory, from the store, or by fetching its front page."""
