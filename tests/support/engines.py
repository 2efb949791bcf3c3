"""An engine in the test's own process."""

from sitesieve.runtime.wiring import read_only_engine
from sitesieve.settings.loader import SettingsLoader
from sitesieve.store.database import Store


def offline_engine(home, policy=None):
    """As a command has it: it stores and logs nothing."""
    if policy is not None:
        home.policy.write_text(policy)
    store = Store(home.database)
    return read_only_engine(store, SettingsLoader(home, store).load_file())
