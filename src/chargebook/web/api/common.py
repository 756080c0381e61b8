"""What the API's routes share: the token, idempotency keys, preconditions and paging."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, HTTPException, Query, Request, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from chargebook.desk import remote
from chargebook.desk.access import Desk, Permission
from chargebook.desk.breaks import Filter
from chargebook.store.contents import digest
from chargebook.web.api.answers import Error

PREFIX = "/api/v1"
SIGNED_IN = [Depends(HTTPBearer(auto_error=False, description="From POST /api/v1/tokens."))]
ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "Refused, and nothing was changed."},
    "503": {"model": Error, "description": "The store or the note reader is not available."},
}
Limit = Annotated[int, Query(ge=1, le=500)]
Cursor = Annotated[int, Query(ge=0, le=2**31 - 1, description="The `next` of the page before.")]
IfMatch = Annotated[str | None, Header(description="Required: the case's ETag, as you saw it.")]


@dataclass(frozen=True)
class _Writing:
    request: Request
    response: Response
    idempotency_key: Annotated[
        str | None,
        Header(min_length=1, max_length=255, description="A repeat gets the first answer."),
    ] = None

    def __call__(
        self,
        permission: Permission | None,
        asked: object,
        act: Callable[[Desk], Any],
        seen: remote.Seen | None = None,
    ) -> Any:
        body = asked.model_dump(mode="json") if isinstance(asked, BaseModel) else asked
        whole = json.dumps([self.request.method, self.request.scope["path"], body])
        key = self.idempotency_key
        once = remote.Once(key, digest(whole.encode())) if key else None
        answer, is_repeat = remote.perform(self.request.state.desk, permission, act, seen, once)
        if is_repeat:
            self.response.headers["Idempotent-Replayed"] = "true"
        return answer


Write = Annotated[_Writing, Depends()]


def as_seen(case: str, etag: str | None) -> remote.Seen:
    if not (found := re.fullmatch(r'(?:W/)?"?([0-9]{1,9})"?', etag or "")):
        raise HTTPException(428, "Send the ETag of the case, as you saw it, in If-Match.")
    return remote.Seen(Filter([case]), int(found[1]))


def paged(items: Sequence[Any], cursor: int, limit: int) -> dict[str, Any]:
    end = cursor + limit
    return {"items": items[cursor:end], "next": end if end < len(items) else None}
