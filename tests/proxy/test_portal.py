"""The Flask extension, and the manual's example of it."""

import re
from pathlib import Path

import flask
import pytest

from expander.app import Expander
from tests.support.proxy import EXPANDED_HITS, SEARCH, hit_ids, mock_engine

MANUAL = Path(__file__).parents[2] / "docs/deploying.md"


@pytest.fixture
def engine(home):
    with mock_engine() as engine:
        home.settings_file.write_text(f'[serve]\nurl = "{engine.url}"\n')
        yield engine


def test_the_example_in_the_manual(home, monkeypatch):
    monkeypatch.chdir(home.path.rename(home.path.with_name("expander-home")).parent)
    monkeypatch.setenv("PORTAL_SECRET", "for this test")
    namespace = {"__name__": "portal"}
    exec(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1], namespace)
    client = namespace["app"].test_client()

    assert client.get("/").status_code == 200
    assert client.post("/search/articles/_search", json=SEARCH).status_code == 401
    with client.session_transaction() as session:
        session["user"] = "ann"
    response = client.post("/search/articles/_search", json=SEARCH | {"size": 50})
    assert hit_ids(response.json) == EXPANDED_HITS
    assert client.delete("/search/articles").status_code == 403


def test_writing_can_be_allowed_and_the_path_stays_raw(home, engine):
    app = flask.Flask(__name__)
    Expander(home=home.path, prefix="es/", read_only=False).init_app(app)
    body = b"x" * 200_000
    app.test_client().put("/es/articles/_doc/a%2F%2F%C3%A9?refresh", data=body, buffered=True)
    app.test_client().get("/es/", buffered=True)
    received = [(request.target, request.body) for request in engine.requests]
    assert received == [("/articles/_doc/a%2F%2F%C3%A9?refresh", body), ("/", b"")]


def test_the_portal_may_read_the_body_and_add_credentials(home, engine):
    app = flask.Flask(__name__)
    Expander(app, home=home.path)

    @app.before_request
    def inspect():
        assert flask.request.json == SEARCH
        flask.request.environ["HTTP_AUTHORIZATION"] = "ApiKey portal"

    app.test_client().post("/search/articles/_search", json=SEARCH, buffered=True)
    assert b"myocardial" in engine.requests[0].body
    assert engine.requests[0].headers["Authorization"] == "ApiKey portal"


def test_there_is_no_console(home):
    app = flask.Flask(__name__)
    Expander(app, home=home.path)
    assert app.test_client().get("/search/_expander/admin/").status_code == 404
    assert app.test_client().get("/search/_expander/health").json["model"] == "v2"
