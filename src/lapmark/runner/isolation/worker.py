"""The worker's side: its script has reached `main()`, and it now measures what the parent asks for."""

from __future__ import annotations

import contextlib
import faulthandler
import io
import os
import signal
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection

from lapmark.definition.family import Family
from lapmark.definition.instance import Instance
from lapmark.runner.bench import Bench, benchmarking
from lapmark.runner.catalogue import describe
from lapmark.runner.instruments import Managers
from lapmark.runner.isolation import messages, policy
from lapmark.runner.isolation.messages import Greeting, Ready, Reply, Request, send
from lapmark.runner.prints import flush_prints
from lapmark.runner.selection import keys_of, own_share, select
from lapmark.runner.settings import Settings, UsageError
from lapmark.runner.suite import Verdict


def _select_quietly(families: Sequence[Family], settings: Settings) -> list[Instance]:
    """The warnings have been given once."""
    with contextlib.redirect_stderr(io.StringIO()):
        return select(families, settings)


def serve(
    assignment: policy.Assignment,
    call: int,
    families: Sequence[Family],
    settings: Settings,
    executable: str,
    managers: Managers,
) -> Verdict:
    """Returns only from a suite that the parent has finished already. Otherwise the script ends here."""
    if call < assignment.call:
        return Verdict(len(own_share(_select_quietly(families, settings), settings)), failed=False)
    if call == assignment.call:
        os.set_inheritable(assignment.descriptor, False)
        faulthandler.register(signal.SIGUSR2, 2)
        connection = Connection(assignment.descriptor)
        with connection, benchmarking(), contextlib.suppress(EOFError, ConnectionError):
            try:
                _work(connection, families, settings, executable, managers)
            except UsageError as error:
                send(connection, error)
            except KeyboardInterrupt:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                send(connection, KeyboardInterrupt())
    raise policy.Served(0)


def _work(
    connection: Connection,
    families: Sequence[Family],
    settings: Settings,
    executable: str,
    managers: Managers,
) -> None:
    greeting: Greeting = connection.recv()
    settings, catalogue = greeting.settings or settings, None
    instances = (select if greeting.wants_catalogue else _select_quietly)(families, settings)
    if greeting.wants_catalogue:
        catalogue = describe(instances, settings, executable)._replace(instances=messages.outlines(instances))
        settings = catalogue.settings
    if greeting.has_one_device:
        for family in families:
            family.device = family.device and 0
    by_key = {key: instance for instance, key in keys_of(instances).items()}
    bench = Bench(settings, managers)
    flush_prints(sys.stdout)
    names = [instance.name for instance in instances]
    send(connection, Ready(names, catalogue, os.environ.get(messages.VISIBLE_DEVICES)))
    while True:
        request: Request = connection.recv()
        instance = by_key[request.key]
        instance.family_index, instance.index_in_family = request.family_index, request.index_in_family
        result = bench.repeat(instance) or bench.last_row
        assert result
        flush_prints(sys.stdout)
        send(connection, Reply(result, bench.cuda.is_dead))
