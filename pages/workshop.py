"""Workshop: where does a room agree, and where does it split?"""

from pages.parts import studies
from pages.parts.workshop import live, view

study = studies.open_study()
if study is None or not (subjects := view.subjects(study)):
    live.draw_nothing_to_ask()
else:
    room = view.draw_header(study, subjects)
    if room.workshop.is_planned:
        live.draw(room)
    else:
        live.draw_opening(room)
