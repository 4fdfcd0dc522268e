"""Who gets in. Every server here is on loopback."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from engine.study import Plan, create_study
from tests.browser.driver import PROJECT, Server, sign_in
from tests.browser.provider import CLIENT, running_provider
from tests.ports import free_port

STUDY = "CONFIDENTIAL"


@pytest.fixture
def workshop(flats):
    study = create_study(STUDY)
    study.start_elicitation("Which?", flats)
    (opened := study.store.questions.find("Which?").workshop).open(Plan(5))
    return opened


def exported_url(page):
    page.get_by_role("button", name="Manage").first.click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export the study").click()
    page.keyboard.press("Escape")
    assert download.value.path().read_bytes().startswith(b"PK")
    return download.value.url


def test_a_participants_link_opens_nothing_else_and_the_secret_opens_the_rest(new_page, workshop):
    token = workshop.link.token
    with Server.for_a_room() as server:
        guest = new_page(f"{server.url}/workshop?study={STUDY}")  # the server's very first request
        heard = []
        guest.on("websocket", lambda socket: socket.on("framereceived", lambda frame: heard.append(frame)))
        expect(guest.get_by_text("Facilitators sign in here")).to_be_visible()
        guest.goto(f"{server.url}/preferences?study={STUDY}&token={token}")
        guest.get_by_role("button", name="Start").click()
        expect(guest.get_by_text("Question 1 of 5")).to_be_visible()
        assert guest.get_by_role("link", name="Home").count() == 0
        for page in (PROJECT / "pages").glob("[a-z]*.py"):
            guest.goto(f"{server.url}/{page.stem.replace('home', '')}?study={STUDY}")
            expect(guest.get_by_text("Facilitators sign in here")).to_be_visible()
        assert b"Facilitators sign in here" in b"".join(heard)
        assert b"Make a hard decision" not in b"".join(heard)

        lead = new_page(server.url)
        sign_in(lead, server.secret.upper())
        download = exported_url(lead)
        assert [page.request.get(download).status for page in (lead, guest)] == [200, 403]
        assert guest.request.put(f"{server.url}/_stcore/upload_file/a/b").text() == "Sign in as a facilitator first."

        sign_in(guest, token)
        expect(guest.get_by_text("That is not the secret")).to_be_visible()
        for _ in range(6):  # each guess that is heard doubles the wait, so one soon comes too early
            guest.get_by_role("button", name="Sign in").click()
            guest.wait_for_timeout(300)
        expect(guest.get_by_text(re.compile("too soon|not the secret"))).to_be_visible()
        assert b"too soon" in b"".join(heard)

        workshop.replace_link()
        guest.goto(f"{server.url}/?token={token}")
        expect(guest.get_by_text("This link is not open")).to_be_visible()
        other = new_page(f"{server.url}/preferences?study={STUDY}")
        expect(other.get_by_text("Facilitators sign in here")).to_be_visible()
        other.context.add_cookies(lead.context.cookies())  # guesses from this address are still being slowed
        other.reload()
        expect(other.get_by_text("0 answers saved")).to_be_visible()
        lead.get_by_role("button", name="Sign out every browser").click()
        for page in (lead, other):
            expect(page.get_by_text("Facilitators sign in here")).to_be_visible()
        assert lead.request.get(download).status == 403


def test_openid_connect_lets_in_only_allowed_and_verified_addresses(new_page, workshop, tmp_path):
    server, claims = (
        Server.for_a_room("--allow", "lead@example.org", "--allow", "other@example.org", folder=tmp_path),
        {},
    )
    with running_provider(claims) as provider:
        settings = {
            "redirect_uri": f"{server.url}/oauth2callback",
            "cookie_secret": "only for this test " * 3,
            "client_id": CLIENT,
            "client_secret": "only for this test",
            "server_metadata_url": provider,
        }
        (tmp_path / ".streamlit").mkdir()
        (tmp_path / ".streamlit/secrets.toml").write_text(
            "[auth]\n" + "".join(f'{name} = "{value}"\n' for name, value in settings.items())
        )
        with server:
            for email, is_verified, outcome in [
                ("stranger@example.org", True, "is not an allowed"),
                ("lead@example.org", False, "is not an allowed"),
                ("Lead@example.org", True, "Recent studies"),
            ]:
                claims.update(email=email, email_verified=is_verified)
                page = new_page(server.url)
                page.get_by_role("button", name="Sign in").click()
                expect(page.get_by_text(outcome)).to_be_visible()
            claims.update(email="other@example.org")
            other = new_page(server.url)
            other.get_by_role("button", name="Sign in").click()
            expect(other.get_by_text("Recent studies")).to_be_visible()
            download = exported_url(page)
            assert [each.request.get(download).status for each in (page, other)] == [200, 403]
            page.get_by_role("button", name="Manage").click()
            page.get_by_role("button", name="Share").click()
            page.get_by_role("button", name="Make it mine alone").click()
            expect(page.get_by_role("combobox", name="lead@example.org")).to_have_value("Owner")
            page.reload()
            other.goto(f"{server.url}/preferences?study={STUDY}")
            expect(other.get_by_text("or not be shared with you")).to_be_visible()
            projector = page.context.new_page()
            projector.goto(f"{server.url}/workshop?study={STUDY}&projector=on")
            expect(projector.get_by_text("Scan the code")).to_be_visible()
            page.get_by_role("button", name="Sign out").click()
            for window in (page, projector):
                expect(window.get_by_text("Facilitators sign in here")).to_be_visible()
            assert page.request.get(download).status == 403


@contextmanager
def nginx(folder, port, app_port):
    """With the manual's own settings, a certificate of its own, and loopback ports."""
    if not (program := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx was not found.")
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout privkey.pem -out fullchain.pem"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    site = re.search(r"```nginx\n(.*?)```", (PROJECT / "docs/deploying.md").read_text(encoding="utf-8"), re.S)[1]
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8501", f":{app_port}")
    site = site.replace("/etc/letsencrypt/live/weighpoint.example.org", str(folder))
    places = "".join(f"{name}_temp_path {folder};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {places} {site} }}"
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            yield
        finally:
            process.terminate()


def test_the_manuals_nginx_settings_carry_a_workshop_over_tls(new_page, workshop, tmp_path):
    port = free_port()
    public, server = f"https://127.0.0.1:{port}/decisions", Server(path="/decisions")
    server.command += ["--public-url", public + "/"]
    with nginx(tmp_path, port, server.port), server:
        lead = new_page(f"{public}/workshop?study={STUDY}", ignore_https_errors=True)
        sign_in(lead, server.secret)
        expect(lead.locator(".qr a")).to_have_text(link := f"{public}/answer/{workshop.link.token}")
        phone = new_page(link, ignore_https_errors=True)
        phone.get_by_role("button", name="Start").click()
        expect(lead.get_by_text("1 person has joined")).to_be_visible()
        (cookie,) = (each for each in phone.context.cookies() if each["name"].startswith("weighpoint"))
        assert (cookie["secure"], cookie["httpOnly"]) == (True, True)
        lead.get_by_role("link", name="Home").click()
        download = exported_url(lead)
        assert phone.request.get(download).status == 403
        archive = lead.request.get(download).body()
        lead.get_by_text("New study, import and storage").click()
        lead.locator("input[type=file]").set_input_files(
            {"name": "s.weighpoint", "mimeType": "application/zip", "buffer": archive}
        )
        expect(lead.locator(".st-key-next-step").get_by_text(f"{STUDY} (2)")).to_be_visible()
