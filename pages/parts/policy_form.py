"""Saving a policy to the shortlist, with who chose it and why."""

from collections.abc import Callable

import streamlit as st

from engine._wording import shortened, unused_name
from engine.study._analyses import Analyses
from pages.parts import forms
from pages.parts.choices import kept
from pages.parts.text import explained


def policy_form(analyses: Analyses, suggestion: str, save: Callable[..., object]) -> None:
    """`save` takes name, who and why."""
    taken = [policy.name for policy in analyses.shortlist]
    suggestion = unused_name(shortened(suggestion, 100), taken)
    with explained():
        name = st.text_input("Name", suggestion, **kept(f"policy-name-{suggestion}"))
        who = st.text_input("Who chose it?", **kept("policy-who"))
        why = st.text_area("Why? (optional)", **kept(f"policy-why-{len(taken)}"), height=90, max_chars=2000)
        if forms.submit("Save to the shortlist", type="primary"):
            save(name=name, who=who, why=why.strip())
            st.toast("Saved to the shortlist.")
            st.rerun()
