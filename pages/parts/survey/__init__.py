"""The participants' pages: plain HTML and form posts, without Streamlit."""
