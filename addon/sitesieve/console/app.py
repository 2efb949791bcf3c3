"""The console as a Flask application."""

import secrets
from collections.abc import Collection

from flask import Flask, render_template
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from sitesieve.console import lookup, reports, reviewing, wording
from sitesieve.console.context import BuildEngine, ConsoleContext
from sitesieve.console.guard import Guard
from sitesieve.home import Home
from sitesieve.store.database import StoreError
from sitesieve_model.errors import InputError

MAX_BYTES = 100_000


def create_app(
    home: Home, build_engine: BuildEngine, address: str, port: int, names: Collection[str] = ()
) -> Flask:
    app = Flask(__package__)
    app.config.update(
        SECRET_KEY=secrets.token_bytes(),
        # Browsers keep one set of cookies for all the ports of a host.
        SESSION_COOKIE_NAME=f"sitesieve-{port}",
        SESSION_COOKIE_SAMESITE="Strict",
        MAX_CONTENT_LENGTH=MAX_BYTES,
    )
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(wording.FILTERS)
    app.extensions["context"] = ConsoleContext(home, build_engine)
    Guard(app, home, address, names)
    for pages in (reports, reviewing, lookup):
        app.register_blueprint(pages.pages)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(InputError, _input_error)
    return app


def _http_error(error: HTTPException) -> ResponseReturnValue:
    page = render_template("error.html", heading=error.name, problem=error.description)
    return page, error.code or 500


def _input_error(error: InputError) -> ResponseReturnValue:
    """What gets this far is a fault in the store, the policy or the model, not in the request."""
    heading = (
        "The store is unavailable" if isinstance(error, StoreError) else "Something needs mending"
    )
    return render_template("error.html", heading=heading, problem=str(error)), 503
