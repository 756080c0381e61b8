"""The shapes of request that the screens and the API share."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import Path, UploadFile
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from chargebook.desk import evidence, typed
from chargebook.desk.access import Desk
from chargebook.desk.breaks import Filter
from chargebook.evidence.trust import Pins
from chargebook.evidence.verifying import Verifier

_NO_NULL = r"^[^\x00]*$"
Word = Annotated[str, StringConstraints(min_length=1, max_length=500, pattern=_NO_NULL)]
Text = Annotated[
    str, StringConstraints(min_length=1, max_length=typed.MOST_CHARACTERS, pattern=_NO_NULL)
]
Place = Annotated[str, StringConstraints(min_length=1, max_length=4000)]
Password = Annotated[str, StringConstraints(max_length=1024)]
Day = Annotated[date, Field(ge=date(1900, 1, 1), le=date(2999, 12, 31))]
Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
Number = Annotated[int, Path(ge=1, le=2**31 - 1)]
Status = Literal["open", "cleared", "written_off", "overridden", "all", "any"]
Sort = Literal[
    "urgency", "gap", "age", "deadline", "case", "-urgency", "-gap", "-age", "-deadline", "-case"
]  # fmt: skip
EvidenceFile = Literal["letter.pdf", "a4.pdf", "datapoints.json", "verdict.json", "bundle.json"]
JournalFormat = Literal["csv", "xlsx", "netsuite", "beancount"]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Wanted(Strict):
    """Which breaks."""

    search: Word | None = Field(None, description="A case, payment or merchant, or part of one.")
    status: Status = Field("open", description="`all` is every break; `any` is every case.")
    verdict: list[Word] = Field([], max_length=10)
    owner: Word | None = Field(None, description="An account, `me` or `nobody`.")
    merchant: Word | None = None
    currency: Word | None = None
    min_age: int | None = Field(None, ge=0, le=36500, description="In days.")
    min_amount: Word | None = Field(None, description="Of the gap, either way.")
    max_amount: Word | None = None

    def filter(self) -> Filter:
        given = self.model_dump(include=set(Wanted.model_fields) - {"verdict"})
        return Filter(verdicts=tuple(self.verdict), **given)

    def given(self) -> dict[str, Any]:
        return self.model_dump(include={*Wanted.model_fields, "sort"}, exclude_defaults=True)


class Attachment(Strict):
    """A bundle, and what the case's records do not say of its charge."""

    bundle: UploadFile
    online: bool = False
    authorized_at: Word | None = Field(None, description="With its zone.")
    id: Word | None = None
    amount_minor: Word | None = None
    currency: Word | None = None
    merchant_order_id: Word | None = None
    checkout_ref: Word | None = None

    def checked(self, desk: Desk, case: str, pins: Pins) -> evidence.Checked:
        stated = self.model_dump(exclude={"bundle", "online"})
        return evidence.check(
            desk, case, self.bundle.file.read(), Verifier(pins, self.online), stated
        )
