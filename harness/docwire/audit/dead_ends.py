"""Follow an option until it meets a use."""

from docwire.analysis import Program
from docwire.analysis.graph import Instances, Place, Reflection, Summary


def dead_end(program: Program, start: Summary) -> list[Place] | None:
    """Return all the places that a value reaches, or None as soon as one of them may use it.

    Unlike `Program.follow`, this does not ask where the objects that hold the value go.
    """
    if start.uses or start.escapes:
        return None
    places = [link.place for link in start.links]
    entries, seen = set(places), set(places)
    for place in places:
        summary = program.summaries.of(place)
        if summary.uses or summary.escapes or (summary.returns and place in entries):
            return None
        for link in summary.links:
            if link.place not in seen and not isinstance(link.place, (Instances, Reflection)):
                seen.add(link.place)
                places.append(link.place)
    return places
