"""The overview's legend explains every colour that the page shows."""

from playwright.sync_api import expect

from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.monitor.viewer import running_viewer
from cuesearch_shared.loading.protocol_folder import load_protocol
from support.reports import save


def test_a_list_too_long_for_cards_has_every_colour_in_the_legend_also_during_a_search(page, tmp_path):
    protocol = load_protocol("german-cities")[0]
    for number in range(33):
        save(tmp_path, protocol, f"p{number}", ["ttb", "wadd", "guess"][number % 3], trials=4)
    with running_viewer(load_study(tmp_path)) as viewer:
        page.goto(viewer.url())
        expect(page.locator("#sessions tbody tr")).to_have_count(33)
        expect(page.locator(".card")).to_have_count(0)
        colours = "all => all.map(node => node.style.background)"
        drawn = set(page.locator("#sessions .band i, #sessions .swatch").evaluate_all(colours))
        assert len(drawn) > 3
        assert drawn == set(page.locator("#legend .swatch").evaluate_all(colours))
        page.fill("#search", "p1")
        expect(page.locator("#legend")).to_be_visible()
