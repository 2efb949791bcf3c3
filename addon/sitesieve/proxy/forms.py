"""The buttons on the block and warning pages."""

import hmac
from dataclasses import replace
from urllib.parse import parse_qsl, quote

from sitesieve.decision.engine import Engine
from sitesieve.decision.records import Request
from sitesieve.decision.user_actions import UserActions
from sitesieve.policy.actions import Action
from sitesieve.proxy import replies
from sitesieve.proxy.replies import Reply
from sitesieve.store.database import StoreError

_STALE = replies.notice(400, "This form is not valid", "Go back, reload the page and try again.")
_SENT = replies.notice(
    200, "Thank you", "Your administrator will see this site first in the queue."
)
_TOO_MANY = replies.notice(429, "Too many requests", "You have asked often. Try again in an hour.")
_NOT_KEPT = replies.notice(503, "Your note was not sent", "Go back and try again in a minute.")


def local_url(target: str) -> str:
    """A reference to `target` on the same origin, however the target begins."""
    return "/" + quote(target.lstrip("/"), safe="/?&=%+:;,@!$'()*[]~", errors="replace")


async def submit(
    engine: Engine, actions: UserActions, request: Request, name: str, body: bytes
) -> Reply:
    fields = dict(parse_qsl(body.decode(errors="replace")))
    if not hmac.compare_digest(fields.get("token", "").encode(), actions.token(request).encode()):
        return _STALE
    back = local_url(fields.get("to", "/"))
    if request.target is not None:  # the decision in question is the one on the page, not the form
        request = replace(request, target=back)
    decision = await engine.judge(request)
    if name == "dispute" and not decision.allowed:
        try:
            kept = await actions.dispute(request, decision, fields.get("note", ""))
        except StoreError:
            return _NOT_KEPT
        return _SENT if kept else _TOO_MANY
    if name == "go-on" and decision.action is Action.WARN:
        await actions.go_on(request, decision)
    return replies.redirect(303, back)
