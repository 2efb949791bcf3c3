"""The start of a tunnel, until the addon has said how to carry it.

mitmproxy chooses a protocol only once the client has spoken, so it hangs where the server speaks
first. And it decides to pass TLS through before it dials, so it can show no page if that fails.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partialmethod

from mitmproxy.connection import Client
from mitmproxy.proxy import commands, events, layer, layers
from mitmproxy.proxy.context import Context

from sitesieve.proxy.mitm_compat.relay import Relay

_SILENCE_SECONDS = 0.5
_MAX_HELD_BYTES = 1 << 20
_new_next_layer = layer.NextLayer.__init__


class Step(Enum):
    WAIT = auto()
    LISTEN = auto()
    """Dial the origin to hear whether it speaks first, but pass nothing on."""
    RELAY = auto()
    DECRYPT = auto()
    HTTP = auto()
    CLOSE = auto()


@dataclass
class Opening:
    """What has happened in a tunnel so far. The `tunnel_opening` hook sets `step`."""

    client: Client
    address: tuple[str, int]
    sent: bytes = b""
    silent_seconds: float = 0
    dialled: bool = False
    dial_failed: bool = False
    origin_spoke: bool = False
    step: Step = Step.WAIT
    answer_seconds: float | None = None
    """With RELAY: the dial counts as failed unless the origin also answers within this time."""


@dataclass
class TunnelOpeningHook(commands.StartHook):
    """The client has sent more or stayed silent, the origin has spoken, or the dial has failed."""

    data: Opening


def choose_layers_at_once() -> None:
    """Have the `next_layer` hook called before the client speaks. This holds for the process."""
    at_once = partialmethod(_new_next_layer, ask_on_start=True)
    layer.NextLayer.__init__ = at_once  # type: ignore[method-assign, assignment]


class OpeningLayer(layer.Layer):
    def __init__(self, context: Context, make_http: Callable[[Context], layer.Layer]) -> None:
        super().__init__(context)
        assert context.server.address
        self.opening = Opening(context.client, context.server.address[:2])
        self._make_http = make_http
        self._held: list[events.Event] = []
        self._passed_on = 0
        """How many of the held events the relay has had."""
        self._timer: commands.RequestWakeup | None = None
        self._timers: set[commands.Command] = set()
        self._relay: Relay | None = None
        self._chosen: layer.Layer | None = None

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, events.Wakeup) and event.command in self._timers:
            if event.command is self._timer and not self._chosen:
                yield from self._on_timer()
        elif self._relay and self._relay.owns(event):
            yield from self._relay.handle(event)
            yield from self._follow_relay(self._relay)
        elif self._chosen:
            yield from self._chosen.handle_event(event)
        elif isinstance(event, events.Start):
            yield from self._set_timer()
        elif self.opening.step is not Step.CLOSE:
            yield from self._on_client(event)

    def _set_timer(self, seconds: float = _SILENCE_SECONDS) -> layer.CommandGenerator[None]:
        self._timer = commands.RequestWakeup(seconds)
        self._timers.add(self._timer)
        yield self._timer

    def _on_timer(self) -> layer.CommandGenerator[None]:
        if self.opening.step is Step.WAIT and not self.opening.sent:
            self.opening.silent_seconds += _SILENCE_SECONDS
            yield from self._set_timer()
            yield from self._ask()
        elif self.opening.step is Step.RELAY and self.opening.answer_seconds:
            yield from self._on_dial_failed()

    def _on_dial_failed(self) -> layer.CommandGenerator[None]:
        self.opening.dial_failed = True
        yield from self._ask()

    def _on_client(self, event: events.Event) -> layer.CommandGenerator[None]:
        self._held.append(event)
        if isinstance(event, events.DataReceived):
            self.opening.sent += event.data
        if len(self.opening.sent) > _MAX_HELD_BYTES:
            yield from self._close()
        elif self.opening.step is Step.RELAY and self._relay:
            yield from self._follow_relay(self._relay)
        elif isinstance(event, events.DataReceived):
            yield from self._ask()
        else:
            yield from self._close()

    def _ask(self) -> layer.CommandGenerator[None]:
        self.opening.step = Step.CLOSE  # stands if the hook raises
        yield TunnelOpeningHook(self.opening)
        if self.opening.step is Step.RELAY and self.opening.answer_seconds:
            yield from self._set_timer(self.opening.answer_seconds)
        match self.opening.step:
            case Step.LISTEN | Step.RELAY if self._relay:
                yield from self._follow_relay(self._relay)
            case Step.LISTEN | Step.RELAY:
                self._relay, self.opening.dialled = Relay(self.context), True
                yield from self._relay.handle(events.Start())
            case Step.DECRYPT:
                tls = layers.ServerTLSLayer(self.context)
                tls.child_layer = layers.ClientTLSLayer(self.context)
                yield from self._start(tls)
            case Step.HTTP:
                yield from self._start(self._make_http(self.context))
            case Step.CLOSE:
                yield from self._close()

    def _follow_relay(self, relay: Relay) -> layer.CommandGenerator[None]:
        opening = self.opening
        if self._chosen or opening.step is Step.CLOSE:
            return
        if relay.pipe.error:
            yield from self._on_dial_failed()
        elif relay.pipe.is_connected and opening.step is Step.RELAY:
            yield from self._pass_on(relay)
        elif relay.has_answer():
            opening.origin_spoke = True
            yield from self._ask()
        elif relay.for_client:  # the origin has closed without a word
            yield from self._on_dial_failed()

    def _pass_on(self, relay: Relay) -> layer.CommandGenerator[None]:
        """What the client sent stays held for as long as it may be needed for a page."""
        for event in self._held[self._passed_on :]:
            yield from relay.handle(event)
        self._passed_on = len(self._held)
        if relay.has_answer() or not self.opening.answer_seconds:
            self._relay, self._held = None, []
            yield from relay.for_client
            yield from self._hand_to(relay.layer)
        elif relay.for_client:
            yield from self._on_dial_failed()

    def _start(self, chosen: layer.Layer) -> layer.CommandGenerator[None]:
        if self._relay:
            yield from self._relay.give_up()
        yield from chosen.handle_event(events.Start())
        yield from self._hand_to(chosen)

    def _hand_to(self, chosen: layer.Layer) -> layer.CommandGenerator[None]:
        held, self._held, self._chosen = self._held, [], chosen
        self.opening.sent = b""
        for event in held:
            yield from chosen.handle_event(event)

    def _close(self) -> layer.CommandGenerator[None]:
        self.opening.step = Step.CLOSE
        if self._relay:
            yield from self._relay.give_up()
        yield commands.CloseConnection(self.context.client)
