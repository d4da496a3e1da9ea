"""Who may use the console, and what a browser may do with its pages.

A script sends the token with each request. A browser trades it once for a signed cookie, and then
proves with every change that the form came from one of our pages. No GET changes anything.
"""

import secrets
from hmac import compare_digest

import flask
from flask import request, session
from flask.sessions import SecureCookieSessionInterface
from werkzeug.exceptions import Forbidden, Unauthorized

from expander.admin.token import COOKIE, HEADER

FORM_KEY = "form_key"

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: flask.Flask) -> bool:
        return request.is_secure


def protect(app: flask.Flask, token: str) -> None:
    """Guard every route of the app but its style sheet, script and icon."""
    app.secret_key = token
    app.session_interface = _Sessions()
    app.config.update(
        SESSION_COOKIE_NAME=COOKIE, SESSION_COOKIE_PATH="/_expander/", SESSION_COOKIE_SAMESITE="Lax"
    )
    app.before_request(lambda: None if request.endpoint == "static" else _check(token))
    app.after_request(_with_headers)


def sign_in() -> None:
    session.setdefault(FORM_KEY, secrets.token_urlsafe(16))


def _check(token: str) -> None:
    bearer = request.authorization.token if request.authorization else None
    offered = request.headers.get(HEADER), bearer, request.args.get("token")
    if any(_same(each, token) for each in offered):
        return
    if FORM_KEY not in session:
        raise Unauthorized(
            "The console needs the admin token. Open the link that `expander serve` printed, "
            f"or send the token in the header {HEADER}."
        )
    is_safe = request.method in _SAFE_METHODS
    if not is_safe and not _same(request.form.get(FORM_KEY), session[FORM_KEY]):
        raise Forbidden("This change did not come from the console. Reload the page and try again.")


def _same(offered: str | None, secret: str) -> bool:
    return offered is not None and compare_digest(offered.strip().encode(), secret.encode())


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response
