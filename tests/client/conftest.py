import pytest

from tests.client.rig import Client, ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server
        server.shutdown()


@pytest.fixture
def client(model, home):
    return Client(model, home)
