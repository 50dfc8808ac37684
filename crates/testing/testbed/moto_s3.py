"""Serves one empty bucket through moto: moto_s3.py BUCKET PORT, with S3_KEY and S3_SECRET set.

moto's own check of signatures fails on a missing one, and on an escaped query. So botocore
checks them here, on the request as it was sent.
"""

import os
import re
import sys
from collections.abc import Iterable
from typing import Any

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from moto.core import DEFAULT_ACCOUNT_ID
from moto.moto_server.werkzeug_app import create_backend_app
from moto.s3.models import s3_backends
from werkzeug import Request, Response, run_simple

AUTHORIZATION = re.compile(
    r"Credential=(?P<key>[^/]+)/\d+/(?P<region>[^/]+)/.*"
    r"SignedHeaders=(?P<headers>[^,]+),.*Signature=(?P<signature>\w+)"
)


def refusal(request: Request) -> str | None:
    """S3's code for why the request is not let in."""
    signed = AUTHORIZATION.search(request.headers.get("Authorization", ""))
    if signed is None:
        return "AccessDenied"
    if signed["key"] != os.environ["S3_KEY"]:
        return "InvalidAccessKeyId"
    headers = {name: request.headers.get(name, "") for name in signed["headers"].split(";")}
    url = f"http://{request.host}{request.environ['RAW_URI']}"
    sent = AWSRequest(request.method, url, headers)
    sent.context["timestamp"] = request.headers.get("X-Amz-Date", "")
    signer = S3SigV4Auth(
        Credentials(signed["key"], os.environ["S3_SECRET"]), "s3", signed["region"]
    )
    expected = signer.signature(signer.string_to_sign(sent, signer.canonical_request(sent)), sent)
    return None if signed["signature"] == expected else "SignatureDoesNotMatch"


def main(bucket: str, port: str) -> None:
    moto = create_backend_app("s3")
    s3_backends[DEFAULT_ACCOUNT_ID]["aws"].create_bucket(bucket, "us-east-1")

    def guarded(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        code = refusal(Request(environ))
        answer = moto if code is None else Response(f"<Error><Code>{code}</Code></Error>", 403)
        body: Iterable[bytes] = answer(environ, start_response)
        return body

    run_simple("127.0.0.1", int(port), guarded, threaded=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
