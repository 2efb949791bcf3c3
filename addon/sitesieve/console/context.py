"""What the pages work with: the store, and the policy, model and engine as they now stand."""

import asyncio
import threading
from contextlib import suppress

from flask import current_app

from sitesieve.decision import explain
from sitesieve.decision.engine import Engine
from sitesieve.decision.records import Decision, Request
from sitesieve.home import Home
from sitesieve.policy.load import PolicyError, read_text
from sitesieve.registry.models import model_in_use
from sitesieve.review.priority import InForce, Stakes, policy_in_force
from sitesieve.store.database import Store
from sitesieve_model.model import Model


class Desk:
    def __init__(self, home: Home) -> None:
        self.home, self.store = home, Store(home.database)
        self._policy: tuple[InForce, str] | None = None
        self._engine: Engine | None = None
        self._engine_lock = threading.Lock()

    def model(self) -> Model:
        return model_in_use(self.home, self.store)

    def policy(self) -> InForce:
        model = self.model()
        if held := self._policy:
            with suppress(PolicyError):
                if (held[0].text, held[1]) == (read_text(self.home.policy), model.id):
                    return held[0]
        in_force = policy_in_force(self.home, model)
        self._policy = None if in_force.fault else (in_force, model.id)
        return in_force

    def stakes(self) -> Stakes:
        return Stakes.of(self.policy().rulebook)

    def explain(self, request: Request) -> tuple[Decision, list[tuple[str, str]]]:
        """What the proxy would do with a request, and why, from what is stored. No fetch."""
        with self._engine_lock:
            engine = self._current_engine()

            async def rehearse() -> tuple[Request, Decision]:
                await engine.catch_up(patiently=True)
                return await explain.rehearse(engine, request, None, fetch=False)

            seen, decision = asyncio.run(rehearse())
            return decision, explain.steps(engine, seen, decision)

    def _current_engine(self) -> Engine:
        text, model, old = self.policy().text, self.model(), self._engine
        if old:
            held = old.settings
            if (held.text, held.model.id) == (text, model.id) and not held.lists.stale():
                return old
            old.link.store.close()
        self._engine = Engine(self.home, live=False, text=text)
        return self._engine


def desk() -> Desk:
    found: Desk = current_app.extensions["desk"]
    return found
