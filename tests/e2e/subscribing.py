"""Reads server-sent events as a browser does."""

import json
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Event:
    kind: str
    id: str
    data: dict


class Subscriber:
    def __init__(self, response):
        self.response = response
        self.last_id = ""

    def block(self):
        """The fields up to the next blank line."""
        fields = {}
        while (line := self.response.readline().decode()) != "\n":
            assert line, "the stream has ended"
            name, _, value = line.removesuffix("\n").partition(": ")
            fields[name] = value
        self.last_id = fields.get("id", self.last_id)
        return fields

    def place(self):
        """Before any row: the id that a browser would connect again with."""
        while not self.last_id:
            assert "data" not in self.block()
        return self.last_id

    def next(self):
        while "data" not in (fields := self.block()):
            pass
        return Event(fields.get("event", "row"), self.last_id, json.loads(fields["data"]))

    def rows(self, count):
        events = [self.next() for _ in range(count)]
        assert {event.kind for event in events} <= {"row"}, events
        return [event.data for event in events]

    def values(self, count, column="ts"):
        return [row[column] for row in self.rows(count)]


@contextmanager
def subscribed(server, name, query="", last_id=None):
    headers = {"Last-Event-ID": last_id} if last_id else None
    with server.open("GET", f"/v1/streams/{name}/events?{query}", None, headers) as response:
        assert response.status == 200, response.read()
        assert response.headers["Content-Type"] == "text/event-stream"
        yield Subscriber(response)
