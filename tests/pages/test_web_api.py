import http.client
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from odd_names import LATIN_1_FILE, MARKUP_FILE
from PIL import Image

from sceneparts.errors import InputError
from sceneparts.web.uploads import MOST_BYTES


def post(server, route, path, **options):
    return server.client.post(route, content=path.read_bytes(), params={"name": str(path), **options})


def refusal(response, status):
    assert response.status_code == status
    return response.json()["error"]


def test_classify_gives_what_the_command_prints(server, command, demo):
    printed = command("classify", demo.model, demo.harbour, "--top", 2, "--format", "json")
    assert post(server, "/api/classify", demo.harbour, top=2).json() == json.loads(printed)


def test_search_gives_what_the_command_prints(server, command, demo):
    printed = command("search", demo.index, demo.motorcycle, "--box", "100,80,500,400", "--format", "json")
    assert post(server, "/api/search", demo.motorcycle, box="100,80,500,400").json() == json.loads(printed)


def test_groups_and_folders_give_what_the_command_prints(server, command, demo):
    printed = command("group", demo.index, "--in", demo.evening, "--format", "json")
    assert server.client.get("/api/groups?inside=evening").json() == json.loads(printed) != []


def test_info_and_parts(server, classifier):
    kinds = [(item["id"], item["kind"]) for item in server.client.get("/api/info").json()]
    assert kinds == list(enumerate(["model", "index", "model", "index", "index", "index"]))
    assert server.client.get("/api/parts").json() == classifier.parts_.document()


def test_entries_are_served_by_id(server, odd):
    first, second, gone = server.client.get("/api/entries?index=3").json()
    assert [first["image"], second["image"]] == [str(odd / MARKUP_FILE), str(odd / LATIN_1_FILE)]
    assert server.client.get(f"/api/entries?index=3&after={first['id']}&count=1").json() == [second]
    photo = server.client.get(f"/api/entries/{second['id']}/photo?index=3&pixels=600")
    assert Image.open(io.BytesIO(photo.content)).size == (30, 20)
    (result,) = server.client.get(f"/api/entries/{second['id']}/search?index=3").json()
    assert {match["id"] for match in result["matches"]} == {first["id"], gone["id"]}
    assert "out of reach" in refusal(server.client.get(f"/api/entries/{gone['id']}/photo?index=3"), 404)


@pytest.mark.parametrize(
    ("route", "status", "words"),
    [
        ("/api/entries/999/photo", 404, "no entry 999"),
        (f"/api/entries/{2**64}/photo", 422, "Cannot use that entry"),
        ("/api/entries/coffee.png/photo", 422, "Cannot use that entry"),
        ("/api/entries/1/search?top=101", 422, "Cannot use that top"),
        ("/api/entries/1/search?box=5,5,1,1", 422, "Cannot use the box"),
        ("/api/entries/1/search?box=9000,9000,9100,9100", 422, "box lies outside"),
        ("/api/entries/1/search?within=10", 422, "no position"),
        ("/api/entries?index=0", 404, "no index 0"),
        ("/view/parts?group=4", 404, "no class number 4"),
        ("/api/entries/1/search?inside=..", 422, "no folder .."),
        ("/view/duplicates?outside=day&group=1", 404, "in no group"),
        ("/view/part?part=999", 404, "no part 999"),
        ("/view/classify?sample=../x", 404, "no sample ../x"),
        ("/view/route?route=/", 404, "no route /"),
        ("/view/task/unknown", 404, "has been stopped"),
        ("/view/collection?page=0", 422, "Cannot use that page"),
        ("/static/%2e%2e/app.py", 404, "Not Found"),
    ],
)
def test_bad_requests_get_one_sentence(server, route, status, words):
    assert words in refusal(server.client.get(route), status)


@pytest.mark.parametrize("route", ["/api/classify", "/api/search"])
def test_bad_uploads_are_refused_and_none_is_kept(server, demo, route):
    client, huge = server.client, io.BytesIO()
    Image.new("1", (9000, 8000)).save(huge, "PNG")
    assert "Cannot read notes.txt" in refusal(client.post(f"{route}?name=notes.txt", content=b"notes"), 422)
    assert "damaged" in refusal(client.post(route, content=demo.motorcycle.read_bytes()[:5000]), 422)
    assert "64 megapixels" in refusal(client.post(route, content=huge.getvalue()), 413)
    assert "whole body" in refusal(client.post(route, files={"image": b"photo"}), 415)
    of_unknown_length = (bytes(10**6) for _ in range(MOST_BYTES // 10**6 + 1))
    assert "50 MB" in refusal(client.post(route, content=of_unknown_length), 413)
    assert post(server, route, demo.harbour).status_code == 200
    assert list(server.scratch.iterdir()) == []


@pytest.mark.parametrize("route", ["/view/compare", "/view/route"])
def test_several_files_in_one_body_have_the_same_limits(server, route):
    def refused(contents, body, status):
        response = server.client.post(route, content=json.dumps(contents).encode() + b"\n" + body)
        while response.status_code == 202:
            response = server.client.get(f"/view/task/{response.json()['ticket']}")
        return refusal(response, status)

    Image.new("1", (9000, 8000)).save(huge := io.BytesIO(), "PNG")
    assert "big.png is over 64 megapixels" in refused([["big.png", huge.tell()]], huge.getvalue(), 413)
    assert "Cannot read ../notes.mp4:" in refused([["../notes.mp4", 5]], b"notes", 422)
    assert "differ in size" in refused([["a.jpg", 9]], b"short", 422)
    for contents in ([], [["a.jpg", -1]], {"a": 1}):
        assert "list of files is unusable" in refused(contents, b"", 422)
    assert list(server.scratch.iterdir()) == []


def test_a_large_upload_is_refused_before_it_is_sent(server):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=60)
    headers = {**server.client.headers, "Content-Length": str(MOST_BYTES + 1)}
    connection.request("POST", "/api/classify", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(server, headers):
    for route in ("/", "/api/info", "/api/entries/1/photo", "/static/app.js"):
        assert "only its own pages" in refusal(server.client.get(route, headers=headers), 403)


def test_its_own_origin_is_accepted_and_others_cannot_embed_photos(server):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    response = server.client.get("/api/entries/1/photo", headers=headers)
    assert (response.status_code, response.headers["Cross-Origin-Resource-Policy"]) == (200, "same-origin")


def test_eight_clients_get_the_answers_that_one_would(server, demo):
    photos = [*sorted(demo.queries.iterdir()), demo.harbour]
    requests = [(route, photo) for route in ("/api/classify", "/api/search") for photo in photos]

    def answer(request):
        return post(server, *request).raise_for_status().json()

    alone = list(map(answer, requests))
    with ThreadPoolExecutor(8) as clients:
        assert list(clients.map(answer, requests * 2)) == alone * 2


def test_a_taken_port_is_found_before_any_indexing(server, command, demo, tmp_path):
    port = server.url.rpartition(":")[2]
    with pytest.raises(InputError, match=f"Port {port} is in use"):
        command("serve", demo.day, "-o", tmp_path / "day.index", "--port", port)
    assert list(tmp_path.iterdir()) == []
