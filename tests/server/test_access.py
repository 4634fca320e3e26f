"""Who may ask, and what they cannot make the server read."""

import pytest
from fastapi import HTTPException

from samevoice.server import Access
from samevoice.support.errors import UsageError
from tests.server.serving import clip


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "localhost:80@other.example"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(server, headers, status):
    assert server.get("/v1/voices", headers=headers).status_code == status
    assert server.post("/v1/embed", files={"audio": clip("a-01").read_bytes()}, headers=headers).status_code == status


@pytest.mark.parametrize("options", [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"other_names": ["a.example"]}])
def test_any_address_but_loopback_needs_a_token(options):
    with pytest.raises(UsageError, match="needs a token"):
        Access(**options)
    with pytest.raises(UsageError, match="A token is made of"):
        Access(token="", **options)
    assert "secret" not in repr(Access(token="secret", **options))


def test_on_another_address_the_host_is_that_address_or_an_allowed_name():
    def check(host):
        scope = {"path": "/", "server": ("192.0.2.1", 8000), "headers": [(b"host", host)]}
        Access("0.0.0.0", "secret", ["Voices.example"]).check(scope)

    check(b"192.0.2.1:8000")
    check(b"voices.example")
    with pytest.raises(HTTPException, match="403"):
        check(b"other.example")


def test_the_pages_of_an_allowed_origin_may_use_the_api_with_the_token(start):
    server = start(access=Access(token="secret", origins=["https://App.example/"]))
    invited = {"Origin": "https://app.example", "Sec-Fetch-Site": "cross-site"}
    asking = {"Access-Control-Request-Method": "PATCH", "Access-Control-Request-Headers": "authorization"}
    bearer = {"Authorization": "Bearer secret"}
    for method, headers, status in (("OPTIONS", asking, 200), ("GET", bearer, 200), ("GET", {}, 401)):
        answer = server.request(method, "/v1/voices", headers=invited | headers)
        assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (status, "https://app.example")
    other = server.get("/v1/voices", headers=bearer | {"Origin": "https://other.example"})
    assert (other.status_code, "access-control-allow-origin" in other.headers) == (403, False)
    for origin, words in (("*", "needs a token"), ("app.example", "is no origin"), ("null", "is no origin")):
        with pytest.raises(UsageError, match=words):
            Access(origins=[origin])


def test_every_route_but_health_needs_the_token(start):
    server = start(access=Access(token="secret"))
    for path, methods in server.get("/openapi.json").json()["paths"].items():
        for method in methods:
            assert server.request(method, path).status_code == (200 if path == "/health" else 401)
    for given, status in ((b"Bearer secret", 200), (b"Bearer secre", 401), (b"secret", 401), (b"Bearer \xe9", 401)):
        assert server.get("/v1/voices", headers={"Authorization": given}).status_code == status


@pytest.mark.parametrize("route", ["embed", "diarize", "search"])
def test_a_client_cannot_name_a_file_or_url_to_read(server, hub, route):
    for target in (str(clip("a-01")), f"{hub.url}/a.wav"):
        assert "paths and URLs are never read" in server.post(f"/v1/{route}", data={"audio": target}).json()["detail"]
        for upload in (
            (target, b""),
            ("list.csv", f"filepath\n{target}\n".encode()),
            ("list.m3u8", f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:4,\n{target}\n#EXT-X-ENDLIST\n".encode()),
            ("list.ffconcat", f"ffconcat version 1.0\nfile '{target}'\n".encode()),
        ):
            assert server.upload(route, upload).status_code == 422
    assert hub.requests == []


def test_only_the_page_is_served_from_the_package(server):
    assert "default-src 'self'" in server.get("/").headers["content-security-policy"]
    assert server.get("/page/%2e%2e/app.py").status_code == 404
