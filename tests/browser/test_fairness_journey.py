from playwright.sync_api import expect

from engine.study import load_study


def test_from_a_demo_through_an_audit_and_a_reloaded_search_to_the_shortlist(server, new_page):
    page = new_page(server.url + "/fairness")
    page.get_by_role("button", name="Demo: lending by sex").click()
    finding = page.locator(".st-key-finding h3")
    expect(finding).to_contain_text("of applicants in “female” are flagged")

    page.get_by_role("tab", name="Are the explanations").click()
    page.get_by_role("button", name="Audit the explanations").click()
    expect(finding).to_contain_text("chance", timeout=90_000)
    expect(page.locator(".js-plotly-plot")).to_have_count(2)

    page.get_by_role("tab", name="Is there a better model?").click()
    page.get_by_role("button", name="Search", exact=True).click()
    expect(page.get_by_text("of 60 candidates")).to_be_visible(timeout=90_000)
    page.reload()
    expect(finding).to_contain_text("gap in flag rates", timeout=180_000)
    page.get_by_label("Who chose it?").fill("Analyst")
    page.get_by_role("button", name="Save to the shortlist").click()
    expect(page.get_by_text("Saved to the shortlist.")).to_be_visible()
    (policy,) = load_study("Demo: lending")._contents.analyses.shortlist
    expect(finding).to_contain_text(policy.name.removesuffix(" of a search"))
