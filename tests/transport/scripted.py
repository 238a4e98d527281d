"""An HTTP server that gives scripted answers, for faults that the sandbox does not model."""

import asyncio
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import formatdate

import jwt
from aiohttp import web


def reply(data=None, status=200, **headers):
    async def answer(request):
        names = {name.replace("_", "-"): str(value) for name, value in headers.items()}
        if isinstance(data, str):
            return web.Response(text=data, status=status, headers=names, content_type="text/html")
        return web.json_response(data, status=status, headers=names)

    return answer


def graphql_error(kind, message="no", data=None, **headers):
    error = {"message": message} | ({"type": kind} if kind else {})
    return reply({"data": data, "errors": [error]}, **headers)


async def hang(request):
    await asyncio.sleep(30)


async def drop(request):
    request.transport.close()
    return web.Response()


@dataclass
class Arrival:
    path: str
    headers: dict
    at: float


class Scripted:
    """Each path gives its answers in order and then repeats the last. It also mints tokens."""

    def __init__(self, public_key):
        self.public_key = public_key
        self.skew = 0
        self.tokens = {}
        self.arrivals = []
        self.answers = defaultdict(lambda: deque([reply({"message": "Not Found"}, 404)]))
        self.application = web.Application()
        self.application.router.add_route("*", "/{path:.*}", self.handle)

    def on(self, path, *answers):
        self.answers[path] = deque(answers)

    def arrived(self, path):
        return [arrival for arrival in self.arrivals if arrival.path == path]

    def now(self):
        return time.time() + self.skew

    async def handle(self, request):
        await request.read()
        self.arrivals.append(Arrival(request.path, request.headers, time.monotonic()))
        response = await self.answer(request)
        response.headers["Date"] = formatdate(self.now(), usegmt=True)
        return response

    async def answer(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not self.accepts(token):
            return web.json_response({"message": "Bad credentials"}, status=401)
        if request.path.endswith("/access_tokens") and request.path not in self.answers:
            token = f"ghs_{len(self.arrivals)}"
            self.tokens[token] = self.now() + 3600
            expires = datetime.fromtimestamp(self.tokens[token], UTC).isoformat()
            return web.json_response({"token": token, "expires_at": expires}, status=201)
        answers = self.answers[request.path]
        return await (answers.popleft() if len(answers) > 1 else answers[0])(request)

    def accepts(self, token):
        if token.startswith("eyJ"):
            options = {"verify_exp": False, "verify_iat": False}
            claims = jwt.decode(token, self.public_key, ["RS256"], options=options)
            return claims["iat"] <= self.now() < claims["exp"] <= self.now() + 600
        return token == "ghp_user" or self.now() < self.tokens.get(token, 0)
