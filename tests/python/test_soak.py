"""A short run of the soak. `./dev bench --server --only soak` runs all of it."""

from bench.server.soak import soak


def test_killing_clients_and_the_storage_service_loses_nothing(tmp_path):
    outcome = soak(tmp_path, clients=16, seconds=10)
    assert outcome.faults == []
    assert outcome.restarts >= 1
    assert outcome.events["committed"] and outcome.events["short"] and outcome.events["long"]
