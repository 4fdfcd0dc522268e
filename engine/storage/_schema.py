"""The tables as they stand after the last migration. docs/storage.md describes what they hold."""

import sqlalchemy as sa

REVISION = "0003"
VERSION_TABLE = "weighpoint_version"

metadata = sa.MetaData()


def _study_id(*, primary_key: bool) -> sa.Column[str]:
    owner = sa.ForeignKey("studies.id", ondelete="CASCADE")
    return sa.Column("study_id", sa.String(32), owner, primary_key=primary_key, nullable=False)


studies = sa.Table(
    "studies",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("created", sa.DateTime(timezone=True), nullable=False),
)

blobs = sa.Table(
    "blobs",
    metadata,
    _study_id(primary_key=True),
    sa.Column("hash", sa.String(64), primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

participants = sa.Table(
    "participants",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    _study_id(primary_key=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.UniqueConstraint("study_id", "name", name="one_participant_per_name"),
    sa.Column("browser", sa.String(64)),  # the hash of the cookie on the device that they hold
    sa.Column("welcome_from", sa.String(64)),  # where their name gets them back in, or what it got them back in to
    sa.Index("one_participant_per_browser", "study_id", "browser", unique=True),
)

events = sa.Table(
    "events",
    metadata,
    _study_id(primary_key=True),
    sa.Column("stream", sa.String(128), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("kind", sa.String(64), nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("time", sa.DateTime(timezone=True), nullable=False),
    sa.Column("actor", sa.String(32)),
    sa.Column("key", sa.String(64)),
    sa.Column("payload", sa.JSON, nullable=False),
    sa.UniqueConstraint("study_id", "stream", "key", name="one_event_per_key"),
    sa.Column("owner", sa.String(32), sa.ForeignKey("participants.id", ondelete="CASCADE")),  # of a person's stream
    sa.Index("events_by_owner", "owner"),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    _study_id(primary_key=False),
    sa.Column("kind", sa.String(32), nullable=False),
    sa.Column("subject", sa.String(32), nullable=False),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("state", sa.String(16), nullable=False),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("seconds_left", sa.Double),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("started", sa.Double, nullable=False),  # Unix time
    sa.Column("heard", sa.Double, nullable=False),  # from the worker, last
    sa.Column("result", sa.JSON),
)

links = sa.Table(
    "links",
    metadata,
    sa.Column("token", sa.String(32), primary_key=True),
    _study_id(primary_key=False),
    sa.Column("subject", sa.String(32), nullable=False),  # the id of an elicitation or an analysis
    sa.Column("reached", sa.Double),  # when another device last opened it
    sa.UniqueConstraint("study_id", "subject", name="one_link_per_subject"),
)

shares = sa.Table(
    "shares",
    metadata,
    _study_id(primary_key=True),
    sa.Column("account", sa.Text, primary_key=True),  # a signed-in address
    sa.Column("level", sa.String(8), nullable=False),
)

passes = sa.Table(
    "passes",
    metadata,
    sa.Column("browser", sa.String(64), primary_key=True),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("expires", sa.Double, nullable=False),
)
