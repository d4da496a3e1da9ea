"""Errors in Elasticsearch's shape, so that its clients raise what they always do."""

import json
from typing import Any

from werkzeug import Response

PRODUCT_HEADER = {"X-Elastic-Product": "Elasticsearch"}


def error_body(status: int, kind: str, reason: str) -> dict[str, Any]:
    cause = {"type": kind, "reason": reason}
    return {"error": {"root_cause": [cause], **cause}, "status": status}


def error_response(status: int, kind: str, reason: str) -> Response:
    body = json.dumps(error_body(status, kind, reason))
    return Response(body, status, PRODUCT_HEADER, mimetype="application/json")
