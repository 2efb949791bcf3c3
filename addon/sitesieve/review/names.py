"""What a reviewer means by the name or address that they typed or pasted."""

import re
from urllib.parse import urlsplit

from sitesieve_model.hosts import BadHost, normalise, site_of


def name_of(text: str) -> str:
    """A site, or one host of a site. `www.` is the site itself."""
    text = text.strip()
    try:
        host = normalise(text)
    except BadHost as error:
        try:
            url = urlsplit(text if re.match(r"[\w+.-]+://", text) else f"//{text}")
            host = normalise(url.hostname or "")
        except ValueError:
            raise error from None
    site = site_of(host)
    return site if host == f"www.{site}" else host
