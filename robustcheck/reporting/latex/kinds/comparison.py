"""The report on one point in two games."""

from robustcheck.check.certificate import Certificate
from robustcheck.models.games.norms import read_norm
from robustcheck.models.loading import from_document
from robustcheck.reporting.latex.kinds.point import argument, cone_figure, point_sheets, size
from robustcheck.reporting.latex.models import game_model
from robustcheck.reporting.latex.parts import Content, stated
from robustcheck.reporting.latex.text import tex


def content(certificate: Certificate) -> Content:
    game, claims, question, witness = (
        certificate.model,
        certificate.claims,
        certificate.question,
        certificate.witness,
    )
    other, profile, norm = (
        from_document(question["other"]),
        game.read_point(question["point"]),
        read_norm(question["norm"]),
    )
    after = argument(other, profile, claims["other"], witness["other"], norm)
    distance = claims["distance"] and size("d", claims["distance"])
    (first, sheets), (second, more) = game_model(game), game_model(other)
    values = {"game": first, "other": second, "after": after, "distance": distance}
    values["before"] = argument(game, profile, claims["original"], witness["original"], norm)
    facts = [stated("verdict", claims["verdict"]), *([("distance", distance)] if distance else [])]
    sheets += [
        sheet._replace(name=f"other-{sheet.name}") for sheet in (*more, *point_sheets(after, claims["other"]))
    ]
    figures = [
        figure._replace(caption=tex("The second game. %s", figure.caption))
        for figure in cone_figure(other, profile, after, claims["other"])
    ]
    return Content(values, facts, figures, sheets)
