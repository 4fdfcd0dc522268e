"""An OpenID Connect provider on loopback, which signs in whoever the test names without asking."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT = "weighpoint"


@contextmanager
def running_provider(claims):
    """Gives the address of its settings. `claims` is read at each sign-in."""
    key, nonces = RSAKey.generate_key(auto_kid=True), []

    class Handler(BaseHTTPRequestHandler):
        def reply(self, content, status=200, **headers):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def do_GET(self):
            url = urlsplit(self.path)
            if url.path == "/authorise":
                asked = dict(parse_qsl(url.query))
                nonces.append(asked["nonce"])
                self.reply(
                    {}, 302, Location=f"{asked['redirect_uri']}?{urlencode({'code': 'a', 'state': asked['state']})}"
                )
            elif url.path == "/keys":
                self.reply({"keys": [key.as_dict(private=False)]})
            else:
                places = {"authorization_endpoint": "authorise", "token_endpoint": "token", "jwks_uri": "keys"}
                self.reply({"issuer": issuer} | {name: f"{issuer}/{path}" for name, path in places.items()})

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            now = int(time.time())
            stated = {"iss": issuer, "sub": "1", "aud": CLIENT, "iat": now, "exp": now + 600, "nonce": nonces[-1]}
            token = jwt.encode({"alg": "RS256", "kid": key.kid}, stated | claims, key)
            self.reply({"access_token": "a", "token_type": "Bearer", "id_token": token})

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        issuer = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{issuer}/.well-known/openid-configuration"
        finally:
            server.shutdown()
