"""The server's record of each browser's login session, and of the single-use forms that it has submitted."""

import secrets
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from search.catalogue.database import CacheScope, Database
from search.catalogue.portal_tables import Account, FormSubmission, LoginSession
from search.catalogue.tables import get_utc_now
from webapp.services.accounts import lock_authenticated_account
from webapp.services.errors import AuthenticationError
from webapp.services.token_hashing import hash_token

SESSION_LIFETIME = timedelta(days=30)
SESSION_TOKEN_BYTES = 32
MAX_SESSIONS_PER_ACCOUNT = 100
MAX_SUBMISSIONS_PER_SESSION = 200


def create_session(database: Database, account: Account) -> str:
    """Return the token of a new session. Also deletes all expired sessions, and the account's oldest over its limit."""
    session_token = secrets.token_urlsafe(SESSION_TOKEN_BYTES)
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        lock_authenticated_account(session, account)
        session.execute(delete(LoginSession).where(LoginSession.created_at < _get_expiry_cutoff()))
        session.add(LoginSession(account_id=account.id, token_hash=hash_token(session_token)))
        _keep_newest_rows(session, LoginSession, LoginSession.account_id == account.id, MAX_SESSIONS_PER_ACCOUNT)
    return session_token


def find_account_by_session_token(database: Database, session_token: str) -> Account | None:
    is_valid = _match_token(session_token) & (LoginSession.created_at >= _get_expiry_cutoff())
    with database.read_transaction() as session:
        return session.scalar(select(Account).join(LoginSession).where(is_valid))


def delete_session(database: Database, session_token: str) -> None:
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        session.execute(delete(LoginSession).where(_match_token(session_token)))


def record_submission(database: Database, session_token: str, submission: str) -> bool:
    """Record that a session sent `submission`, a serialized form. Return False if it was already recorded."""
    submission_hash = _hash_submission(session_token, submission)
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        # The row lock serializes the two requests of a double click.
        session_id = session.scalar(select(LoginSession.id).where(_match_token(session_token)).with_for_update())
        if session_id is None:
            raise AuthenticationError("The session ended during the request. Log in again.")
        if session.scalar(select(FormSubmission.id).filter_by(hash=submission_hash)):
            return False
        session.add(FormSubmission(login_session_id=session_id, hash=submission_hash))
        is_own = FormSubmission.login_session_id == session_id
        _keep_newest_rows(session, FormSubmission, is_own, MAX_SUBMISSIONS_PER_SESSION)
    return True


def delete_submission(database: Database, session_token: str, submission: str) -> None:
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        session.execute(delete(FormSubmission).filter_by(hash=_hash_submission(session_token, submission)))


def _get_expiry_cutoff() -> datetime:
    return get_utc_now() - SESSION_LIFETIME


def _match_token(session_token: str) -> ColumnElement[bool]:
    return LoginSession.token_hash == hash_token(session_token)


def _hash_submission(session_token: str, submission: str) -> str:
    """Include the token, which is not stored, so that the form's values can't be guessed from the hash."""
    return hash_token(session_token + submission)


def _keep_newest_rows(
    session: Session, model: type[LoginSession | FormSubmission], condition: ColumnElement[bool], row_count: int
) -> None:
    """Delete the rows of `model` that satisfy `condition`, except for the newest `row_count`."""
    excess_ids = select(model.id).where(condition).order_by(model.id.desc()).offset(row_count)
    session.execute(delete(model).where(model.id.in_(excess_ids)))
