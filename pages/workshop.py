"""Workshop: where does a room agree, and where does it split?"""

from pages.parts import studies
from pages.parts.workshop import header, live, opening

study = studies.open_study()
if study is None or not (subjects := header.subjects(study)):
    opening.draw_nothing_to_ask()
else:
    view = header.draw(study, subjects)
    if view.workshop.is_planned:
        live.draw(view)
    else:
        opening.draw(view)
