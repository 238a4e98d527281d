"""An aiohttp handler that only checks the signature: `python -m benchmarks.bare PORT SECRET`."""

import hmac
import sys

from aiohttp import web


def main(port: str, secret: str) -> None:
    key = secret.encode()

    async def receive(request: web.Request) -> web.Response:
        expected = "sha256=" + hmac.digest(key, await request.read(), "sha256").hex()
        genuine = hmac.compare_digest(expected, request.headers["X-Hub-Signature-256"])
        return web.Response(status=202 if genuine else 401)

    app = web.Application()
    app.router.add_post("/webhook", receive)
    web.run_app(app, host="127.0.0.1", port=int(port), access_log=None)


if __name__ == "__main__":
    main(*sys.argv[1:])
