"""The buttons on the block and warning pages."""

import hmac
from urllib.parse import parse_qsl, quote, urlencode

from sitesieve.decision.engine import Engine
from sitesieve.decision.explain import as_proxy_sees, request_for
from sitesieve.decision.records import Request
from sitesieve.decision.user_actions import UserActions
from sitesieve.policy.actions import Action
from sitesieve.proxy import own_host, replies
from sitesieve.proxy.replies import FormFields, Reply
from sitesieve.store.database import StoreError
from sitesieve_model.errors import InputError

_STALE = replies.notice(400, "This form is not valid", "Go back, reload the page and try again.")
_TOO_MANY = replies.notice(429, "Too many notes", "You have sent several. Try again in an hour.")
_NOT_KEPT = replies.notice(503, "Your note was not sent", "Go back and try again in a minute.")


class Forms:
    def __init__(self, engine: Engine, actions: UserActions) -> None:
        self._engine, self._actions = engine, actions

    def fields(self, request: Request, page_url: str, sends_names: bool) -> FormFields | None:
        """For a refusal of `page_url`. `sends_names` if the client lets the proxy resolve names."""
        page = _page_request(request, page_url)
        if page is None:
            return None
        scheme = "https" if request.tls else "http"
        host = own_host.NAME if sends_names else own_host.ADDRESS
        return FormFields(f"{scheme}://{host}{own_host.FORMS}", self._token(page), page_url)

    async def answer(self, sender: Request, target: str, body: bytes) -> Reply:
        """Answer a request to our own host, leaving the user on a page that can be reloaded."""
        path, _, query = target.partition("?")
        fields = dict(parse_qsl(query) + parse_qsl(body.decode(errors="replace")))
        page_url, token = escaped(fields.get("to", "")), fields.get("token", "")
        page = _page_request(sender, page_url)
        if page is None or not hmac.compare_digest(token.encode(), self._token(page).encode()):
            return _STALE

        await self._engine.judge(as_proxy_sees(self._engine, page))  # loads what `decide` needs
        decision = self._engine.decide(as_proxy_sees(self._engine, page))
        form = path.removeprefix(own_host.FORMS)
        if form == "go-on" and body and decision.action is Action.WARN:
            await self._actions.go_on(page, decision)
        elif form == "dispute" and body and not decision.allowed:
            try:
                if not await self._actions.dispute(page, decision, fields.get("note", "")):
                    return _TOO_MANY
            except StoreError:
                return _NOT_KEPT
            return replies.redirect(
                303, f"{own_host.FORMS}sent?{urlencode({'to': page_url, 'token': token})}"
            )
        elif form == "sent" and not decision.allowed:
            return replies.thanks(page_url)
        return replies.redirect(303, page_url)

    def _token(self, page: Request) -> str:
        return self._actions.token(page.client, page.user, f"{page.tls} {page.host} {page.port}")


def escaped(url: str) -> str:
    """Fit for a Location header. A backslash is escaped, since browsers read it as a slash."""
    return quote(url, safe="/?#&=%+:;,@!$'()*[]~^`{|}", errors="replace")


def local_url(target: str) -> str:
    """A reference to `target` on the same origin, however the target begins."""
    return "/" + escaped(target.lstrip("/"))


def _page_request(sender: Request, url: str) -> Request | None:
    """The request that the sender would make for `url`, if that is a web address."""
    if not url.startswith(("http://", "https://")):
        return None
    try:
        return request_for(url, sender.client, sender.user)
    except InputError:
        return None
