"""Replacing the engine's settings when their files change. A bad file never replaces a good one."""

import asyncio
import logging
import time
from contextlib import suppress

from sitesieve.decision.engine import Engine
from sitesieve.files.atomic import write_whole
from sitesieve.policy.load import read_text
from sitesieve.registry.models import model_in_use
from sitesieve.settings.current import Settings, Stamp
from sitesieve_model.errors import InputError

# The mend may be in a file that is not watched, such as a list that was missing.
_RETRY_SECONDS = 3

log = logging.getLogger(__name__)


class Reloader:
    """Polls, which sees every way of saving: in place, by rename, through a link, over NFS."""

    def __init__(self, engine: Engine, quiet: bool) -> None:
        self._log = logging.getLogger(f"{__name__}.quiet") if quiet else log
        self._log.disabled = quiet
        self._settled: Stamp | None = None
        self.faults: list[str] = []
        self._engine = engine
        self._model_id = engine.overrides.model_id
        self._seen = engine.settings.stamp(engine.home)
        self._loaded: Stamp | None = None
        self._tried_at = 0.0
        self._keep_copy(engine.settings)

    async def check(self) -> None:
        engine = self._engine
        last, self._seen = self._seen, engine.settings.stamp(engine.home)
        if self._seen != last:
            return  # still being written
        rested = time.monotonic() > self._tried_at + _RETRY_SECONDS
        stale = engine.settings.lists.stale() and (rested or not self.faults)
        if self._loaded is None and not stale and self._is_current():
            self._loaded = self._seen
        changed = self._seen != self._loaded or engine.overrides.model_id != self._model_id
        if changed or stale or (self.faults and rested):
            self._loaded, self._model_id = self._seen, engine.overrides.model_id
            self._adopt(*await asyncio.to_thread(self._load))
            self._tried_at = time.monotonic()
        self._settled = self._loaded

    async def caught_up(self) -> None:
        """Wait, though not for long, until the files as they now are have been tried."""
        for _ in range(50):
            if self._engine.settings.stamp(self._engine.home) == self._settled:
                return
            await asyncio.sleep(0.02)

    def _is_current(self) -> bool:
        """The file may have been saved while the engine was starting."""
        with suppress(InputError):
            return read_text(self._engine.home.policy) == self._engine.settings.text
        return False

    def _load(self) -> tuple[Settings | None, list[str]]:
        """A fault in the model does not hold back the policy, nor the reverse."""
        engine, faults = self._engine, []
        home, old = engine.home, engine.settings
        try:
            model = model_in_use(home, engine.link.store)
        except InputError as error:
            model = old.model
            faults.append(f"keeping model {model.id}: {error}")
        try:
            text = read_text(home.policy)
            return Settings.load(home, text, model, engine.dns, engine.upstream), faults
        except InputError as error:
            faults.append(f"keeping the last good policy: {error}")
        if model is not old.model or old.lists.stale():
            with suppress(InputError):
                return Settings.load(home, old.text, model, engine.dns, engine.upstream), faults
        return None, faults

    def _adopt(self, settings: Settings | None, faults: list[str]) -> None:
        engine, old = self._engine, self._engine.settings
        for fault in faults:
            if fault not in self.faults:
                self._log.warning("%s", fault)
        if settings:
            engine.settings = settings
            engine.on_change(None)
            if settings.model.id != old.model.id:
                self._log.info("now using model %s", settings.model.id)
            if settings.text != old.text or not faults:
                self._log.info("policy reloaded")
                self._keep_copy(settings)
        self.faults = faults

    def _keep_copy(self, settings: Settings) -> None:
        """A worker that replaces a dead one starts from this, whatever state the file is in."""
        with suppress(OSError):
            write_whole(self._engine.home.last_good_policy, settings.text)
