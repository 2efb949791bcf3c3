"""The answers that the proxy gives itself."""

from dataclasses import dataclass, field
from http import HTTPStatus

import jinja2

from sitesieve.decision.records import Decision
from sitesieve.policy.actions import Action
from sitesieve.store.reviews import NOTE_LENGTH

# The forms post to the refused site's own address, which the proxy answers in its place.
FORMS = "/.sitesieve/"

_PAGE = jinja2.Environment(
    loader=jinja2.PackageLoader("sitesieve.proxy"), autoescape=True, trim_blocks=True
).get_template("page.html")
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    def __bytes__(self) -> bytes:
        """As HTTP/1.1, for a connection that ends with it."""
        headers = {**self.headers, "Content-Length": len(self.body), "Connection": "close"}
        lines = [f"HTTP/1.1 {self.status} {HTTPStatus(self.status).phrase}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        return "\r\n".join([*lines, "", ""]).encode() + self.body


class Refused(Exception):
    """The request goes no further, and this is its answer."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


def _page(status: int, headers: dict[str, str] | None = None, **fields: object) -> Reply:
    html = _PAGE.render(forms=FORMS, note_length=NOTE_LENGTH, **fields)
    return Reply(status, html.encode(errors="replace"), _HEADERS | (headers or {}))


def notice(status: int, title: str, message: str, headers: dict[str, str] | None = None) -> Reply:
    return _page(status, headers, title=title, message=message, tone="info")


def refusal(decision: Decision, token: str | None = None, target: str = "/") -> Reply:
    """The block or warning page. It has its forms if there is a `token` for them."""
    if decision.action is Action.WARN:
        title, message = "Do you want to go on?", "Your network asks you to think before this site."
    elif decision.status == HTTPStatus.TOO_MANY_REQUESTS:
        title, message = "The filter is busy", "It has not had time to look at this site yet."
    else:
        title, message = "This site is blocked", "Your network's web filter stopped this request."
    return _page(
        decision.status,
        {"X-Frame-Options": "DENY"} if decision.action is Action.WARN else None,
        title=title,
        message=message,
        tone=decision.action,
        decision=decision,
        token=token if decision.facts else None,
        target=target,
    )


def redirect(status: int, url: str) -> Reply:
    return Reply(status, headers={"Location": url, "Cache-Control": "no-store"})


LOG_IN = notice(
    407,
    "Log in to browse",
    "This proxy needs your user name and password.",
    {"Proxy-Authenticate": 'Basic realm="sitesieve", charset="UTF-8"'},
)
MALFORMED = notice(400, "Bad request", "The request does not name a valid host.")
NOT_ADMITTED = notice(403, "This proxy is not for you", "Your address may not use it.")
FAULT = notice(403, "This request is blocked", "There was a fault in the filter. It is logged.")
