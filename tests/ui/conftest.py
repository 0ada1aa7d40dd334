import pytest

from tests.ui.browser import Tab, chromium, server


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(scope="module")
def address(workspace):
    with server(workspace) as running:
        yield running


@pytest.fixture
def new_tab(browser, address, tmp_path):
    """Each tab must end with no error in its console, having asked nothing of another host."""
    tabs = []

    def opened(**settings):
        tabs.append(Tab(browser, address, **settings))
        return tabs[-1]

    yield opened
    for number, tab in enumerate(tabs):
        tab.page.screenshot(path=tmp_path / f"tab{number}.png")  # to look at after a failure
        tab.page.context.close()
        assert tab.errors == []
        assert [
            url
            for url in tab.requests
            if not url.removeprefix("blob:").startswith((address, "data:"))
        ] == []


@pytest.fixture
def tab(new_tab):
    return new_tab()
