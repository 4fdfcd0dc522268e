"""AppTest forgets the open tab on every run, so it is named before each."""


def tab_opener(key):
    def on(user, tab):
        user.app.session_state[key] = tab
        return user

    return on
