"""A bare HTTP/2 origin and client, which send exactly what a test needs."""

import asyncio
import ssl

import h2.config
import h2.connection
import h2.events

BLOCK = bytes(16_384)


class Origin(asyncio.Protocol):
    """Answers /N with N bytes, as flow control lets it. It never reads an upload to /deaf."""

    def connection_made(self, transport):
        self.transport, self.owed, self.paths = transport, {}, {}
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        self.h2.initiate_connection()
        transport.write(self.h2.data_to_send())

    def data_received(self, data):
        if data.startswith(b"GET "):  # the filter's own fetch
            self.transport.close()
            return
        for event in self.h2.receive_data(data):
            if isinstance(event, h2.events.RequestReceived):
                self.paths[event.stream_id] = dict(event.headers)[b":path"][1:]
            elif isinstance(event, h2.events.StreamEnded):
                self.owed[event.stream_id] = int(self.paths.pop(event.stream_id))
                self.h2.send_headers(event.stream_id, [(":status", "200")])
            elif (
                isinstance(event, h2.events.DataReceived) and self.paths[event.stream_id] != b"deaf"
            ):
                self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, h2.events.StreamReset):
                self.owed.pop(event.stream_id, None)
        self.pay()

    def pay(self):
        for stream in list(self.owed):
            for _ in range(64):
                room = self.h2.local_flow_control_window(stream)
                if not (size := min(self.owed[stream], room, len(BLOCK))):
                    break
                self.h2.send_data(stream, BLOCK[:size])
                self.owed[stream] -= size
            else:
                asyncio.get_running_loop().call_soon(self.resume_writing)
            if not self.owed[stream]:
                self.h2.end_stream(stream)
                del self.owed[stream]
        self.transport.write(self.h2.data_to_send())

    def resume_writing(self):
        if not self.transport.is_closing() and self.transport.get_write_buffer_size() < 65_536:
            self.pay()


def origin_port(web, name):
    """Start an origin that speaks only HTTP/2."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    web.authority.issue_cert(name).configure_cert(context)
    context.set_alpn_protocols(["h2"])

    async def start():
        return await web.loop.create_server(Origin, "127.0.0.1", 0, ssl=context)

    return web.run(start()).sockets[0].getsockname()[1]


class Client:
    def __init__(self, sock, host):
        assert sock.selected_alpn_protocol() == "h2"
        self.sock, self.host, self.h2 = sock, host, h2.connection.H2Connection()
        self.h2.initiate_connection()

    def ask(self, path, method="GET"):
        """Only a GET is ended: any other request's body is left to come."""
        headers = {":method": method, ":scheme": "https", ":authority": self.host, ":path": path}
        self.h2.send_headers(
            self.h2.get_next_available_stream_id(), list(headers.items()), method == "GET"
        )
        self.sock.sendall(self.h2.data_to_send())

    def get(self, path, times=1):
        """Ask so many times at once, and return the number of bytes that came."""
        for _ in range(times):
            self.ask(path)
        return self.finish(times)

    def finish(self, streams):
        size = 0
        while streams:
            data = self.sock.recv(1 << 20)
            assert data
            for event in self.h2.receive_data(data):
                assert not isinstance(event, h2.events.StreamReset)
                if isinstance(event, h2.events.ResponseReceived):
                    assert dict(event.headers)[b":status"] == b"200"
                elif isinstance(event, h2.events.DataReceived):
                    size += len(event.data)
                    self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                streams -= isinstance(event, h2.events.StreamEnded)
            self.sock.sendall(self.h2.data_to_send())
        return size
