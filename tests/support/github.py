"""An imitation on loopback of the parts of GitHub's documented API that the Action uses."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

from tests.support.http_servers import plain_server

TOKEN = "made-up"
BOT = "github-actions[bot]"
REPOSITORY = "a/b"
_LONGEST_COMMENT = 65_536


@dataclass
class GitHub:
    """Pull request 1 of `a/b`. Every cache entry was saved by `main`."""

    owner: str = BOT  # of the token
    may_write: bool = True  # a fork's token may not
    comments: list = field(default_factory=list)
    refusals: list = field(default_factory=list)  # a status, a message and headers, for each of the next requests
    writes: list = field(default_factory=list)
    address: str = ""

    @property
    def variables(self):
        urls = {"GITHUB_API_URL": self.address, "GITHUB_GRAPHQL_URL": f"{self.address}/graphql"}
        return urls | {"GITHUB_REPOSITORY": REPOSITORY}

    def add(self, author, body):
        user = {"login": author} if author else None
        self.comments.append({"id": len(self.comments) + 1, "user": user, "body": body})
        return self.comments[-1]

    def answer(self, request):
        url = urlsplit(request.path)
        route = f"{request.command} {url.path.removeprefix(f'/repos/{REPOSITORY}')}"
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return request.reply(401, {"message": "Bad credentials"})
        if self.refusals:
            status, message, headers = self.refusals.pop(0)
            return request.reply(status, {"message": message}, **headers)
        if route == "POST /graphql":
            return request.reply(200, {"data": {"viewer": {"login": self.owner}}})
        if route == "GET /actions/caches":
            return request.reply(200, {"total_count": 1, "actions_caches": [{"ref": "refs/heads/main"}]})
        if route == "GET /issues/1/comments":
            return self._page(request, url)
        if route == "POST /issues/1/comments" or re.fullmatch(r"PATCH /issues/comments/\d+", route):
            return self._write(request, route)
        return request.reply(404, {"message": "Not Found"})

    def _page(self, request, url):
        query = parse_qs(url.query)
        size, page = min(100, int(query.get("per_page", [30])[0])), int(query.get("page", [1])[0])
        headers = {}
        if page * size < len(self.comments):
            headers["link"] = f'<{self.address}{url.path}?per_page={size}&page={page + 1}>; rel="next"'
        request.reply(200, self.comments[(page - 1) * size : page * size], **headers)

    def _write(self, request, route):
        body = json.loads(request.body)["body"]
        if not self.may_write:
            return request.reply(403, {"message": "Resource not accessible by integration"})
        if len(body) > _LONGEST_COMMENT:
            return request.reply(422, {"message": "Validation Failed"})
        self.writes.append(route)
        if request.command == "POST":
            return request.reply(201, self.add(self.owner, body))
        comment = self.comments[int(route.rpartition("/")[2]) - 1]  # write access lets it edit anyone's
        comment["body"] = body
        return request.reply(200, comment)


@contextmanager
def github(**state):
    service = GitHub(**state)
    with plain_server(service.answer) as (service.address, _):
        yield service
