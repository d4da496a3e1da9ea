import math

from lxml import etree

from expander.charts.plot import Axis, Point, Series, plot, sheet

UNIT = Axis("x", (0, 1)), Axis("y", (0, 1))


def elements(svg, tag):
    return etree.fromstring(svg).findall(f".//{{*}}{tag}")


def test_a_point_stands_where_the_axes_say():
    svg = plot([Series("a", [Point(0.2, 0.8, link="/a")])], *UNIT, "title")
    [ring] = elements(svg, "circle")
    labels = {(text.text, text.get("text-anchor")): text for text in elements(svg, "text")}
    assert ring.get("cx") == labels["0.2", "middle"].get("x")
    assert abs(float(ring.get("cy")) - float(labels["0.8", "end"].get("y"))) < 5


def test_text_stays_text():
    text = '"><script>a & b</script>'
    series = Series(text, [Point(0, 0, title=text + "\0", link=text, label=text)])
    svg = plot([series, series], Axis(text), Axis(text), text)
    assert elements(svg, "script") == []
    assert elements(svg, "a")[0].get("href") == text
    assert elements(svg, "title")[0].text.strip() == text


def test_the_selected_point_is_marked():
    points = [Point(0, 1, link="/0"), Point(1, 0, link="/1", selected=True)]
    links = elements(plot([Series("a", points)], *UNIT, "title"), "a")
    assert [link.get("aria-current") for link in links] == [None, "true"]


def test_a_line_leaves_out_what_is_not_finite():
    points = [Point(0, 1), Point(1, math.nan), Point(2, math.inf), Point(3, 1)]
    svg = plot([Series("a", points, line=True, markers=False)], Axis("x"), Axis("y"), "title")
    assert len(elements(svg, "polyline")[0].get("points").split()) == 2


def test_a_sheet_gives_each_plot_a_place_of_its_own():
    empty = plot([], Axis("x"), Axis("y"), "title")
    root = etree.fromstring(sheet([empty] * 4, "all"))
    assert len({(cell.get("x"), cell.get("y")) for cell in root.findall("{*}svg")}) == 4
