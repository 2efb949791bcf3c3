"""A request comes in and a decision goes out, after at most a bounded wait for a verdict."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sitesieve.decision import precedence, safesearch
from sitesieve.decision.names import names_of
from sitesieve.decision.overrides import News, Overrides, read_news
from sitesieve.decision.recorder import Journal
from sitesieve.decision.records import Decision, Facts, Request
from sitesieve.fetch.dns import Dns
from sitesieve.home import Home
from sitesieve.policy.load import read_text
from sitesieve.policy.paths import readings
from sitesieve.policy.rules import Action, Rules
from sitesieve.registry.models import model_in_use
from sitesieve.settings.current import Settings
from sitesieve.store import changes, verdicts
from sitesieve.store.database import Db, Store, StoreError
from sitesieve.store.threaded import StoreLink
from sitesieve.verdict import Evidence, State, Verdict
from sitesieve.verdicts.cache import VerdictCache
from sitesieve.verdicts.loader import Busy, Learner
from sitesieve.verdicts.scheduler import Scout
from sitesieve_model.errors import InputError
from sitesieve_model.hosts import site_of
from sitesieve_model.services import service_of

KEPT_VERDICTS = 100_000

log = logging.getLogger(__name__)


class Engine:
    def __init__(
        self,
        home: Home,
        *,
        live: bool,
        text: str | None = None,
        upstream: str | None = None,
        kept_verdicts: int = KEPT_VERDICTS,
    ) -> None:
        """Load everything, or raise InputError. Only a `live` engine writes to the store or logs.

        `text` stands in for the policy file's, and `upstream` for the policy's upstream proxy.
        """
        self.home, self.upstream, self.dns = home, upstream, Dns()
        self.on_change: Callable[[str | None], None] = lambda site: None
        """Called when decisions may have changed: for one site, or for any."""
        text = read_text(home.policy) if text is None else text
        store = Store(home.database, sync_to_disk=False)
        self.settings = Settings.load(home, text, model_in_use(home, store), self.dns, upstream)
        self.link, self.overrides = StoreLink(store), Overrides()
        self.cache = VerdictCache(kept_verdicts, lambda site: self.on_change(site))
        with store.read() as db:
            self.secret = str(changes.setting(db, changes.SECRET)).encode()
            self._take(self._news(db))
        self.journal = Journal(home, self.link, self.secret) if live else None
        self.learner = Learner(lambda: self.settings, self.cache, self.link, self.journal)
        self.scout = Scout(lambda: self.settings, self.cache, self.learner.learn)

    @classmethod
    def resume(cls, home: Home, kept_verdicts: int = KEPT_VERDICTS) -> "Engine":
        """A live engine in a running proxy, whose policy may have been spoilt since its start."""
        start = partial(cls, home, live=True, kept_verdicts=kept_verdicts)
        try:
            return start()
        except InputError:
            if not home.last_good_policy.exists():
                raise
            return start(text=read_text(home.last_good_policy))

    async def judge(self, request: Request, now: float | None = None) -> Decision:
        """Decide, fetching what is needed. It never raises: a fault blocks the request."""
        try:
            return await self._judge(request, now)
        except Busy:
            decision = refusal(request, "too many unknown sites at once; try again shortly", 429)
            return self._in_mode(decision)
        except Exception:
            log.exception("a fault in deciding on %s; the request is blocked", request.host)
            return refusal(request, "a fault in the filter")

    def decide(self, request: Request, now: float | None = None) -> Decision:
        """Decide from what is in memory."""
        return self._conclude(request, self.parts(request, now))

    def parts(self, request: Request, now: float | None = None) -> list[Decision]:
        """A decision for each of the request's names, and each reading of its path."""
        now, settings = now or time.time(), self.settings
        rules = settings.rulebook.rules_for(request.client, request.user, now)
        paths = (None,) if request.target is None else readings(request.target)
        return [
            precedence.decide(self._facts(request, name, carrier, path, rules, now), rules)
            for name, carrier in names_of(request, settings.routes).items()
            for path in paths
        ]

    def port_refusal(self, tunnel: Request) -> Decision | None:
        if tunnel.port in self.settings.policy.network.connect_ports:
            return None
        return refusal(tunnel, f"port {tunnel.port} is not in network.connect_ports")

    def record(self, request: Request, decision: Decision) -> None:
        if self.journal:
            self.journal.note(request, decision, self.settings.policy.log)

    async def recall(self, request: Request) -> None:
        """Load the stored verdicts on a request's names, so that `decide` needs no fetch."""
        for site in {site_of(name) for name in names_of(request, self.settings.routes)}:
            stored = await self.link.read.patiently(partial(verdicts.of_site, site=site))
            self.cache.merge(site, stored.values())

    async def catch_up(self, *, patiently: bool = False) -> None:
        """Hear of reviews, grants and models from the store, if it can be read."""
        lane = self.link.read
        with suppress(StoreError):
            self._take(await (lane.patiently if patiently else lane.promptly)(self._news))

    async def _judge(self, request: Request, now: float | None) -> Decision:
        parts = self.parts(request, now)
        if len(parts) > 1 or not self._is_plain(request, parts[0]):
            parts = await self._inform(request, now, parts)
        for part in parts:
            if part.wants_verdict and part.facts and part.facts.verdict:
                # A blocked site's further subdomains are not worth a fetch.
                spared = part.action is Action.BLOCK and not part.facts.own_verdict
                self.scout.tend(part.site if spared else part.host, part.site, request.client)
        return self._conclude(request, parts)

    def _is_plain(self, request: Request, part: Decision) -> bool:
        """The usual case, in which `_inform` would have nothing to do."""
        return bool(
            part.facts
            and part.facts.verdict
            and part.action is not Action.WARN
            and self.settings.routes.known(part.host, request.port)
        )

    async def _inform(
        self, request: Request, now: float | None, parts: list[Decision]
    ) -> list[Decision]:
        """The parts again, once the addresses, verdicts and news that they lack are in."""
        routes, hold = self.settings.routes, self.settings.policy.hold
        names = [p.host for p in _open(parts) if routes.known(p.host, request.port) is None]
        # An old answer must not keep a host that has gone public from being judged.
        names += [p.host for p in parts if p.allowed and p.facts and p.facts.internal]
        if names:
            with suppress(TimeoutError):  # a host with a private address is never fetched
                async with asyncio.timeout(hold):
                    await asyncio.gather(*(routes.resolve(name, request.port) for name in names))
            parts = self.parts(request, now)
        if sites := {p.site for p in _open(parts) if p.facts and not p.facts.verdict}:
            await asyncio.gather(*(self.scout.wait_for(s, request.client, hold) for s in sites))
            parts = self.parts(request, now)
        if any(part.action is Action.WARN for part in parts):
            await self.catch_up()  # another worker may just have been told to go on
            parts = self.parts(request, now)
        return parts

    def _conclude(self, request: Request, parts: list[Decision]) -> Decision:
        decision = precedence.strictest(parts)
        if (rules := decision.rules) and (rules.safe_search or rules.youtube != "off"):
            for name in (request.host, *request.aliases):
                decision.reroute = safesearch.enforcer(name, rules) or decision.reroute
        return self._in_mode(decision)

    def _in_mode(self, decision: Decision) -> Decision:
        if self.settings.policy.mode == "monitor":
            decision.would = None if decision.allowed else decision.action
            decision.action, decision.decrypt, decision.reroute = Action.ALLOW, "never", None
        return decision

    def _facts(
        self, request: Request, host: str, carrier: bool, path: str | None, rules: Rules, now: float
    ) -> Facts:
        settings, site = self.settings, site_of(host)
        internal = settings.routes.is_internal(settings.routes.known(host, request.port) or [])
        held = {} if internal or carrier else self.cache.of_site(site)
        return Facts(
            host,
            site,
            self.overrides.grant(host, request.client, request.user, rules.group, now),
            rules.sites.match(host, path),
            self.overrides.label(host, site),
            settings.lists.match(host, path),
            None if carrier else service_of(host),
            internal,
            carrier,
            self._gated(held.get(site)),
            None if host == site else self._gated(held.get(host)),
        )

    def _gated(self, held: Verdict | None) -> Verdict | None:
        """A change of the policy's `accuracy` moves a site into or out of the queue when met."""
        if held is None or (verdict := self.settings.gated(held)) is held:
            return held
        self.cache.put(verdict)
        if self.journal:
            self.journal.save_later(verdict)
            if verdict.state is State.UNCERTAIN and verdict.name == site_of(verdict.name):
                self.journal.queue_for_review(verdict, Evidence())
        return verdict

    def _news(self, db: Db) -> News | None:
        return read_news(db, self.overrides.revision, time.time())

    def _take(self, news: News | None) -> None:
        if news:
            self.overrides.take(news)
            for verdict in news.verdicts:
                if self.cache.get(verdict.name):
                    self.cache.merge(site_of(verdict.name), [verdict])
            self.on_change(None)


def refusal(request: Request, reason: str, status: int = 403) -> Decision:
    """A block that comes from no rule."""
    return Decision(Action.BLOCK, request.host, site_of(request.host), "", reason, status=status)


def _open(parts: list[Decision]) -> list[Decision]:
    """The parts that the model may yet decide. Once one is blocked for good, there are none."""
    if any(part.action is Action.BLOCK and not part.wants_verdict for part in parts):
        return []
    return [part for part in parts if part.wants_verdict]
