"""Each method that we override still exists, with the same parameters."""

import importlib
import inspect
import pkgutil

import pytest

from sitesieve.proxy import mitm_compat

# Public methods that are ours alone. Any other must override one of its base class's.
ADDED = {
    "Http.is_waiting",
    "Http.is_backed_up",
    "Http.unfinished_head",
    "MessageBuffer.has_partial_head",
}


def subclass_methods():
    for found in pkgutil.iter_modules(mitm_compat.__path__, f"{mitm_compat.__name__}."):
        for _, ours in inspect.getmembers(importlib.import_module(found.name), inspect.isclass):
            base = ours.__mro__[1]
            packages = {parent.__module__.partition(".")[0] for parent in ours.__mro__}
            if ours.__module__ == found.name and packages & {"mitmproxy", "h11"}:
                for name, method in vars(ours).items():
                    is_private = name.startswith("_") and name != "_handle_event"
                    if inspect.isfunction(method) and not is_private:
                        yield pytest.param(base, method, id=method.__qualname__)


@pytest.mark.parametrize(("base", "method"), list(subclass_methods()))
def test_an_override_matches_its_base(base, method):
    theirs = getattr(base, method.__name__, None)
    assert (theirs is None) == (method.__qualname__ in ADDED)
    if theirs:
        assert list(inspect.signature(method).parameters) == list(
            inspect.signature(theirs).parameters
        )
        assert inspect.iscoroutinefunction(method) == inspect.iscoroutinefunction(theirs)
