"""Studies, their blobs, their participants, their events and their jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _owner() -> sa.Column[str]:
    return sa.Column("study_id", sa.String(32), sa.ForeignKey("studies.id", ondelete="CASCADE"), nullable=False)


def upgrade() -> None:
    op.create_table(
        "studies",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "blobs",
        _owner(),
        sa.Column("hash", sa.String(64), nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("study_id", "hash"),
    )
    op.create_table(
        "participants",
        sa.Column("id", sa.String(32), primary_key=True),
        _owner(),
        sa.Column("name", sa.Text, nullable=False),
        sa.UniqueConstraint("study_id", "name", name="one_participant_per_name"),
    )
    op.create_table(
        "events",
        _owner(),
        sa.Column("stream", sa.String(128), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("kind", sa.String(64), nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("actor", sa.String(32)),
        sa.Column("key", sa.String(64)),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("study_id", "stream", "number"),
        sa.UniqueConstraint("study_id", "stream", "key", name="one_event_per_key"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.String(32), primary_key=True),
        _owner(),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("subject", sa.String(32), nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("seconds_left", sa.Double),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("started", sa.Double, nullable=False),
        sa.Column("heard", sa.Double, nullable=False),
        sa.Column("result", sa.JSON),
    )
