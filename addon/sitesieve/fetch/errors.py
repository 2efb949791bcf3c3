"""Why a fetch brought no answer."""


class FetchError(Exception):
    """No answer came. The message is for the administrator, and holds no path or query."""


class Untrusted(FetchError):
    """The certificate is bad, or the TLS is out of date."""


class NoSuchHost(FetchError):
    pass


class BadRedirect(FetchError):
    pass
