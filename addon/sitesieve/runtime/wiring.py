"""The one place where an engine's parts are made and given to each other."""

from dataclasses import dataclass

from sitesieve.decision.admission import Admission
from sitesieve.decision.engine import Engine
from sitesieve.decision.notifier import ChangeNotifier
from sitesieve.decision.overrides import Overrides
from sitesieve.decision.recorder import RequestRecorder
from sitesieve.decision.sync import StoreSync
from sitesieve.decision.user_actions import UserActions
from sitesieve.decision.user_views import UserViewClassifier
from sitesieve.home import Home
from sitesieve.logs.writer import LogWriter
from sitesieve.settings.current import CurrentSettings, Settings
from sitesieve.settings.loader import SettingsLoader
from sitesieve.settings.upgrade import upgrade_policy_file
from sitesieve.store import changes
from sitesieve.store.database import Store
from sitesieve.store.threaded import ThreadedStore
from sitesieve.verdicts.cache import VerdictCache
from sitesieve.verdicts.loader import VerdictLoader
from sitesieve.verdicts.remote import ClassifierClient
from sitesieve.verdicts.scheduler import FetchScheduler
from sitesieve.verdicts.writer import VerdictWriter

CACHED_VERDICTS = 100_000


@dataclass(frozen=True, kw_only=True)
class Components:
    """An engine that serves traffic, with the parts that the runtime has to keep going."""

    home: Home
    engine: Engine
    settings_loader: SettingsLoader
    current: CurrentSettings
    store: ThreadedStore
    sync: StoreSync
    cache: VerdictCache
    verdict_loader: VerdictLoader
    verdict_writer: VerdictWriter
    classifier_client: ClassifierClient | None
    logs: LogWriter
    recorder: RequestRecorder
    user_actions: UserActions
    user_views: UserViewClassifier


def read_only_engine(store: Store, settings: Settings) -> Engine:
    """An engine for commands and the console. It stores and logs nothing."""
    current, threaded = CurrentSettings(settings), ThreadedStore(store)
    notifier, overrides = ChangeNotifier(), Overrides()
    cache = VerdictCache(CACHED_VERDICTS, notifier.notify)
    sync = StoreSync(threaded, overrides, cache, notifier)
    sync.load_all()
    loader = VerdictLoader(current, cache, threaded, writer=None)
    return Engine(
        current=current,
        admission=Admission(current),
        overrides=overrides,
        cache=cache,
        scheduler=FetchScheduler(current, cache, loader, writer=None),
        sync=sync,
        notifier=notifier,
        recorder=None,
    )


def live_components(
    home: Home,
    *,
    strict: bool = False,
    upstream: str | None = None,
    behind_squid: bool = False,
    classifier_socket: str | None = None,
    cached_verdicts: int = CACHED_VERDICTS,
    sole_fetcher: bool = False,
) -> Components:
    """Load all that filtering needs, or raise InputError.

    If `strict`, a mistake in the policy is an error even where there is a last good policy.
    With a `classifier_socket`, verdicts are loaded by the process that listens there.
    A `sole_fetcher` is the only process of its machine that fetches, and on SQLite claims nothing.
    """
    upgrade_policy_file(home)
    database = Store(home.database, sync_to_disk=False)
    settings_loader = SettingsLoader(home, database, upstream)
    settings = settings_loader.load_file() if strict else settings_loader.load_in_force().settings
    with database.read() as db:
        secret = changes.secret(db)

    current, store, logs = CurrentSettings(settings), ThreadedStore(database), LogWriter(home)
    notifier, overrides = ChangeNotifier(), Overrides()
    cache = VerdictCache(cached_verdicts, notifier.notify)
    sync = StoreSync(store, overrides, cache, notifier)
    sync.load_all()

    writer = VerdictWriter(store, logs)
    loader = VerdictLoader(
        current, cache, store, writer, claims=not (sole_fetcher and database.is_sqlite)
    )
    client = ClassifierClient(classifier_socket, cache, loader) if classifier_socket else None
    recorder = RequestRecorder(store, logs, secret)
    engine = Engine(
        current=current,
        admission=Admission(current, behind_squid=behind_squid),
        overrides=overrides,
        cache=cache,
        scheduler=FetchScheduler(current, cache, client or loader, writer),
        sync=sync,
        notifier=notifier,
        recorder=recorder,
    )
    return Components(
        home=home,
        engine=engine,
        settings_loader=settings_loader,
        current=current,
        store=store,
        sync=sync,
        cache=cache,
        verdict_loader=loader,
        verdict_writer=writer,
        classifier_client=client,
        logs=logs,
        recorder=recorder,
        user_actions=UserActions(current, store, overrides, sync, secret),
        user_views=UserViewClassifier(current, cache, writer),
    )
