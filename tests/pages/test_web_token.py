"""Only those who have the token see anything, and no other server is ever sent it."""

import io
import re
import signal
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from sceneparts.errors import SettingsError
from sceneparts.web import api, pages
from sceneparts.web.access import chosen_token


@pytest.fixture
def stranger(server):
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client:
        yield client


def test_every_route_needs_it(stranger):
    views = [module.router.routes for module in pages.VIEWS]
    paths = [(route, f"/view{route.path}") for own in views for route in own]
    paths += [
        (route, route.path) for route in api.router.routes + pages.router.routes if hasattr(route, "path")
    ]
    routes = {(method, path.format(entry=1, ticket=1)) for route, path in paths for method in route.methods}
    assert {("POST", "/view/route"), ("GET", "/view/points"), ("GET", "/api/info")} < routes
    for method, path in routes - {("GET", "/style.css")} | {("GET", "/openapi.json"), ("GET", "/absent")}:
        response = stranger.request(method, path)
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert "Authorization: Bearer" in response.json()["error"]


def test_only_the_whole_token_will_do(server, stranger):
    token = server.token
    for wrong in ("", token[:-1], token + "0", token.upper(), "é"):
        assert stranger.get("/api/info", params={"token": wrong}).status_code == 401
        assert (
            stranger.get("/", headers={"Authorization": f"Bearer {wrong}".strip().encode()}).status_code
            == 401
        )
    assert stranger.get("/", headers={"Authorization": f"Basic {token}"}).status_code == 401
    assert stranger.get("/api/info", headers={"Authorization": f"bearer {token}"}).status_code == 200
    first_visit = stranger.get(server.address)
    assert "odd.model" in first_visit.text
    assert token not in first_visit.text + str(first_visit.headers)


def test_it_is_random_unless_set(second_server, monkeypatch):
    assert second_server.token == "a+b&c/d#e%20="
    monkeypatch.delenv("SCENEPARTS_TOKEN", raising=False)
    assert len(chosen_token()) >= 32
    assert chosen_token() != chosen_token()
    monkeypatch.setenv("SCENEPARTS_TOKEN", "two words")
    with pytest.raises(SettingsError, match="no spaces"):
        chosen_token()


def test_a_browser_without_it_is_told_what_to_do(page, server):
    assert page.goto(f"{server.url}/?token=stale#collection").status == 401
    expect(page.get_by_role("alert")).to_contain_text("address that sceneparts serve printed")
    assert "odd.model" not in page.content()


def test_one_visit_is_enough_for_each_of_two_servers(page, server, second_server):
    for each in (server, second_server):
        page.goto(each.address)
        assert page.url.partition("#")[0] == f"{each.url}/"
    page.goto(f"{server.url}/?token=stale#collection")
    page.reload()
    expect(page.locator(".tiles img").first).not_to_have_js_property("naturalWidth", 0)
    expect(page.get_by_text("needs JavaScript")).to_have_count(0)
    page.get_by_role("link", name="API").click()
    route = page.locator(".route[data-path='/api/entries/{entry}/photo']")
    route.locator("[name=entry]").fill("1")
    route.get_by_role("button", name="Try it").click()
    expect(route.locator("output img")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_role("link", name="openapi.json").click()
    expect(page.locator("main > pre")).to_contain_text('"scheme": "bearer"')
    page.goto(f"{second_server.url}/#parts")
    expect(page.locator("#view")).to_contain_text("No thumbnails")


def test_a_server_on_another_port_is_sent_nothing_of_it(page, server):
    heard = io.StringIO()

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.write(f"{self.path} {self.headers}")
            self.send_error(404)

    page.on("request", lambda request: heard.write(request.headers.get("referer", "")))
    page.goto(f"{server.address}#parts")
    expect(page.locator(".parts li").first).to_be_visible()
    with ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as neighbour:
        threading.Thread(target=neighbour.serve_forever, daemon=True).start()
        with page.expect_navigation(url="**/next-door"):
            page.evaluate(
                "port => { location = `http://127.0.0.1:${port}/next-door` }", neighbour.server_port
            )
        neighbour.shutdown()
    assert "/next-door" in heard.getvalue()
    assert not re.search(f"{server.token}|Cookie", heard.getvalue())
    assert page.evaluate("localStorage.length") == 0


def test_a_hang_up_leaves_no_upload(serving, demo):
    with serving(demo.index, status=-signal.SIGHUP) as server:
        start = f"POST /api/search?token={server.token} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
        with socket.create_connection(("127.0.0.1", server.client.base_url.port), 60) as upload:
            upload.sendall(f"{start}Expect: 100-continue\r\n\r\n".encode())
            assert b"100 Continue" in upload.recv(100)
            assert list(server.scratch.glob("*/upload"))
            server.process.send_signal(signal.SIGHUP)
            server.process.wait()
    assert list(server.scratch.iterdir()) == []
