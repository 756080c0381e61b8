import base64
import hmac
import json
import time

import pytest

from chargebook.pipeline.settings import Settings
from tests.office import on_sqlite
from tests.records import batch, dispute, event, rulebook, settled, transaction, webhook

SECRET = "whsec_for_the_tests"
# The key and the signed example are from Adyen's page "Verify HMAC signatures".
KEY = bytes.fromhex("44782DEF547AAA06C910C43932B1EB0C71FC68D9D0C057550C48EC2ACF6BA056")
EXAMPLE = {
    "additionalData": {"hmacSignature": "coqCmt/IZ4E3CzPvMY8zTjQVL5hYJUiBRg8UU+iCWo0="},
    "amount": {"value": 1130, "currency": "EUR"},
    "pspReference": "7914073381342284",
    "eventCode": "AUTHORISATION",
    "merchantAccountCode": "TestMerchant",
    "merchantReference": "TestPayment-1407325143704",
    "success": "true",
}
DEBIT, CREDIT = transaction(), transaction("txn_2", 5000, 0, day=20)


@pytest.fixture
def site(office, serve):
    return serve(office.staff(), stripe_secrets=["an older one", SECRET], adyen_keys=[KEY])


def to_stripe(site, body, secret=SECRET, age=0, altered=None):
    """Signed as Stripe's own SDK checks it."""
    from stripe import WebhookSignature

    text, at = json.dumps(body), int(time.time()) - age
    signature = WebhookSignature._compute_signature(f"{at}.{text}", secret)
    headers = {"Stripe-Signature": f"t={at},v1={signature},v0=other"}
    return site.client.post("/api/v1/webhooks/stripe", content=altered or text, headers=headers)


def to_adyen(site, body, key=KEY):
    item = body["notificationItems"][0]["NotificationRequestItem"]
    signed = "{pspReference}:{originalReference}:Shop::5000:EUR:{eventCode}:true".format(**item)
    signature = base64.b64encode(hmac.digest(key, signed.encode(), "sha256")).decode()
    item["additionalData"] = {"hmacSignature": signature}
    return site.client.post("/api/v1/webhooks/adyen", json=body)


def test_stripes_events_survive_repeats_and_disorder(site, office):
    opened = event(dispute("needs_response", DEBIT), 2, "created")
    won = event(dispute("won", DEBIT), 19, "closed")
    statuses = [to_stripe(site, each).json()["status"] for each in (won, opened, won)]
    assert statuses == ["imported", "imported", "repeated"]
    assert office.verdicts() == {"du_1": ("MISSING-CREDIT", "50.00")}
    to_stripe(site, event(dispute("won", DEBIT, CREDIT), 20, "funds_reinstated"))
    case = site.get("/cases/du_1")
    assert (case["verdict"], case["posted_net"]) == ("RECONCILED", "-15.00")
    assert office.verify()["status"] == "unanchored"


@on_sqlite
def test_adyens_webhooks_survive_repeats_and_disorder(site, office):
    for each in (webhook("CHARGEBACK_REVERSED", 9), *[webhook("CHARGEBACK")] * 2):
        assert to_adyen(site, each).text == "[accepted]"
    assert len(site.get("/imports")["items"]) == 2
    office.load(batch(1, settled("Chargeback")))
    assert office.verdicts() == {"D1": ("MISSING-CREDIT", "50.00")}


@on_sqlite
def test_what_is_not_signed_or_is_no_dispute_changes_nothing(site):
    size, body = site.get("/log")["size"], event(dispute("won", DEBIT), 19)

    def example(**changes):
        items = [{"NotificationRequestItem": EXAMPLE | changes}]
        return site.client.post("/api/v1/webhooks/adyen", json={"notificationItems": items})

    refused = [
        to_stripe(site, body, secret="another"),
        to_stripe(site, body, age=400),
        to_stripe(site, body, altered=json.dumps(body).replace("won", "lost")),
        site.client.post("/api/v1/webhooks/stripe", json=body),
        to_adyen(site, webhook("CHARGEBACK"), b"another"),
        example(eventCode="CHARGEBACK"),
        site.client.post("/api/v1/webhooks/adyen", json=[]),
    ]
    assert [each.status_code for each in refused] == [400] * len(refused)
    assert example().text == "[accepted]"
    assert to_stripe(site, body | {"type": "customer.created"}).json() == {"status": "ignored"}
    assert site.get("/log")["size"] == size


@on_sqlite
def test_the_servers_rulebook_applies_and_an_undone_event_can_come_again(office, serve):
    own = rulebook("stripe", '[[fees]]\ntype = "CB-FEE"\namount = "10.00"\ncurrency = "USD"')
    site = serve(office, Settings(reader="none", rulebook=own), stripe_secrets=[SECRET])
    lost = event(dispute("lost", DEBIT), 19, "closed")
    for _ in range(2):
        statuses = [
            to_stripe(site, lost | {"pending_webhooks": n}).json()["status"] for n in (2, 1)
        ]
        assert statuses == ["imported", "repeated"]
        assert office.verdicts() == {"du_1": ("WRONG-AMOUNT", "5.00")}
        office.do("undo", office.get("imports")[-1]["import"], "--reason", "A mistake")
