"""Clients of a test's server: ADBC, and bare Flight with just enough protobuf for the calls that ADBC hides."""

import contextlib
import urllib.request

import adbc_driver_flightsql.dbapi
import adbc_driver_manager
import pyarrow as pa
import pytest
from pyarrow import flight

NUMBERS = list(range(300))
ENDLESS_ROWS = " ".join(f"FOR {name} IN {NUMBERS}" for name in "abcde") + " RETURN a, b, c, d, e"


def adbc(server, token=None, options=None, autocommit=True):
    options = {"adbc.flight.sql.authorization_header": f"Bearer {token or server.token}", **(options or {})}
    return adbc_driver_flightsql.dbapi.connect(server.url, db_kwargs=options, autocommit=autocommit)


def rows(connection, text, parameters=None):
    with connection.cursor() as cursor:
        return cursor.execute(text, parameters).fetchall()


def fails_with(gqlstatus):
    return pytest.raises((adbc_driver_manager.Error, pa.ArrowException, OSError), match=rf"error\[{gqlstatus}\]")


def metric(server, name):
    request = urllib.request.Request(f"{server.http_url}/metrics", headers={"Authorization": f"Bearer {server.token}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return next(float(line.split()[1]) for line in reply if line.startswith(f"sheaf_{name} ".encode()))


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """The fields are numbered from 1."""
    encoded = b""
    for number, value in enumerate(fields, start=1):
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        elif value is not None:
            data = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def command(name, *fields):
    return message(f"type.googleapis.com/arrow.flight.protocol.sql.{name}", message(*fields))


def field_of(data, wanted):
    """Of a message whose fields up to that one are all bytes."""
    while True:
        number, size, shift, at = data[0] >> 3, 0, 0, 1
        while True:
            size, shift, at = size | (data[at] & 127) << shift, shift + 7, at + 1
            if data[at - 1] < 128:
                break
        if number == wanted:
            return data[at : at + size]
        data = data[at + size :]


class Bare(contextlib.AbstractContextManager):
    def __init__(self, server, token=None, headers=(), **options):
        self.client = flight.connect(server.url, **options)
        headers = {"authorization": f"Bearer {token or server.token}", **dict(headers)}
        self.headers = [(name.encode(), value.encode()) for name, value in headers.items()]
        self.call = flight.FlightCallOptions(headers=self.headers, timeout=30)

    def __exit__(self, *_):
        self.client.close()

    def get(self, ticket):
        return self.client.do_get(flight.Ticket(ticket) if isinstance(ticket, str | bytes) else ticket, self.call)

    def rows(self, ticket):
        table = self.get(ticket).read_all()
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    def info(self, text):
        return self.client.get_flight_info(flight.FlightDescriptor.for_command(text), self.call)

    def run(self, text, transaction=None):
        return self.rows(self.info(command("CommandStatementQuery", text, transaction)).endpoints[0].ticket)

    def put(self, descriptor, schema):
        return self.client.do_put(descriptor, schema, self.call)

    def action(self, name, body):
        return [result.body.to_pybytes() for result in self.client.do_action((name, body), self.call)]

    def _handle(self, name, *fields):
        return field_of(field_of(self.action(name, command(f"Action{name}Request", *fields))[0], 2), 1)

    def begin(self):
        return self._handle("BeginTransaction")

    def end(self, transaction, commit):
        self.action("EndTransaction", command("ActionEndTransactionRequest", transaction, 1 if commit else 2))

    def prepare(self, text):
        return self._handle("CreatePreparedStatement", text)

    def execute(self, handle):
        return self.rows(self.info(command("CommandPreparedStatementQuery", handle)).endpoints[0].ticket)

    def cancel(self, info):
        """Whether there was something to cancel."""
        return self.action("CancelFlightInfo", message(info.serialize())) == [message(1)]
