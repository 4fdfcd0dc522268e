"""Workshops: links, participants' devices, facilitators' passes, and whose answers an event holds."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("participants", sa.Column("browser", sa.String(64)))
    op.add_column("participants", sa.Column("welcome_from", sa.String(64)))
    op.create_index("one_participant_per_browser", "participants", ["study_id", "browser"], unique=True)
    with op.batch_alter_table("events") as events:
        owner = sa.ForeignKey("participants.id", ondelete="CASCADE", name="events_owner")
        events.add_column(sa.Column("owner", sa.String(32), owner))
    op.execute("UPDATE events SET owner = actor WHERE stream LIKE '%/' || actor")
    op.create_index("events_by_owner", "events", ["owner"])
    op.create_table(
        "links",
        sa.Column("token", sa.String(32), primary_key=True),
        sa.Column("study_id", sa.String(32), sa.ForeignKey("studies.id", ondelete="CASCADE"), nullable=False),
        sa.Column("subject", sa.String(32), nullable=False),
        sa.Column("reached", sa.Double),
        sa.UniqueConstraint("study_id", "subject", name="one_link_per_subject"),
    )
    op.create_table(
        "passes",
        sa.Column("browser", sa.String(64), primary_key=True),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
    )
