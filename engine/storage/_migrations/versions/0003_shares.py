"""Who may open each study. One without a row here, as all are so far, is open to every facilitator."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "shares",
        sa.Column("study_id", sa.String(32), sa.ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("account", sa.Text, primary_key=True),
        sa.Column("level", sa.String(8), nullable=False),
    )
